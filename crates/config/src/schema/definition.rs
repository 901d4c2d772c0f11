//! The description of one setting, and the macro that generates types from all descriptions.

/// A group of settings: one help heading, and one struct of typed values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// Limits of the run, and alternatives to mining.
    Run,
    /// The algorithm and its parameters.
    Algorithm,
    /// Pool strategy, watchdog and temperature limits.
    Unattended,
    /// Device selection and setup.
    Devices,
    /// OpenCL launch sizes.
    Launch,
    /// A pool's address, login and protocol options.
    Pool,
    /// The APIs and the web page.
    Monitor,
    /// The log and the terminal.
    Log,
    /// The output format of `adit config`. Not valid in files.
    Output,
    /// Values that importers pass to the merge. Users cannot set them.
    Internal,
}

impl Section {
    pub(crate) fn get_help_heading(self) -> Option<&'static str> {
        Some(match self {
            Self::Run | Self::Algorithm | Self::Output | Self::Internal => return None,
            Self::Unattended => "Running unattended",
            Self::Devices => "Devices",
            Self::Launch => {
                "OpenCL launch sizes (one value, or one for each device; 0 is automatic; after a \
                 -o, for that pool only)"
            }
            Self::Pool => "Pools (a flag applies to the preceding -o, or to all if there is none)",
            Self::Monitor => {
                "Monitoring (disabled by default; on loopback and read-only if enabled)"
            }
            Self::Log => "Log",
        })
    }
}

/// Whether each pool can have its own value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Global,
    Pool,
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A flag without a value, or a boolean in a file.
    Switch,
    /// Text that reaches the parser unchanged.
    Text,
    /// A value from which digit separators are removed if it is numeric.
    Scalar,
    /// Comma-separated scalars. Repeating the flag extends the list.
    List,
}

pub struct Definition {
    /// The documented long flag and config key.
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub short: Option<char>,
    pub kind: Kind,
    pub value_name: &'static str,
    pub help: &'static str,
    pub section: Section,
    pub scope: Scope,
}

impl Definition {
    pub const fn new(name: &'static str, kind: Kind, value_name: &'static str) -> Self {
        let (section, scope) = (Section::Internal, Scope::Global);
        Self { name, alias: None, short: None, kind, value_name, help: "", section, scope }
    }

    pub const fn with_short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub const fn with_alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }
}

/// The type of a field in a section's struct. Its default stands for an absent setting.
pub trait Field {
    /// What the setting's parser returns.
    type Parsed;

    fn assign(&mut self, value: Self::Parsed);
}

impl Field for bool {
    type Parsed = bool;

    fn assign(&mut self, value: bool) {
        *self = value;
    }
}

impl<T> Field for Option<T> {
    type Parsed = T;

    fn assign(&mut self, value: T) {
        *self = Some(value);
    }
}

impl<T> Field for Vec<T> {
    type Parsed = Vec<T>;

    fn assign(&mut self, values: Vec<T>) {
        self.extend(values);
    }
}

pub fn format_error(error: impl ToString) -> String {
    error.to_string()
}

/// Generates `Key`, `Value`, one struct for each section, and `Settings`, which holds those.
///
/// A setting is `/// help`, then `SCOPE KEY_VARIANT field: TYPE = DEFINITION, PARSER;`.
macro_rules! define_settings {
    ($(
        $(#[$attribute:meta])*
        $section:ident $section_field:ident: $section_type:ident {$(
            $(#[doc = $help:literal])+
            $scope:ident $key:ident $field:ident: $field_type:ty = $definition:expr, $parser:expr;
        )+}
    )+) => {
        /// Identifies a setting.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key {
            $($($(#[doc = $help])+ $key,)+)+
        }

        /// The parsed value of a setting.
        #[derive(Clone)]
        pub enum Value {
            $($($key(<$field_type as Field>::Parsed),)+)+
        }

        impl Key {
            pub(crate) const ALL: &[Self] = &[$($(Self::$key,)+)+];

            pub(crate) fn get_definition(self) -> &'static Definition {
                match self {$($(
                    Self::$key => &const {
                        Definition {
                            help: concat!($($help),+).trim_ascii(),
                            section: Section::$section,
                            scope: Scope::$scope,
                            ..$definition
                        }
                    },
                )+)+}
            }

            pub(crate) fn parse_value(self, text: &str) -> Result<Value, String> {
                match self {
                    $($(Self::$key => $parser(text).map(Value::$key).map_err(format_error),)+)+
                }
            }
        }

        $(
            $(#[$attribute])*
            #[derive(Clone, Default)]
            pub struct $section_type {
                $($(#[doc = $help])+ pub $field: $field_type,)+
            }
        )+

        /// The typed value of every setting.
        #[derive(Clone, Default)]
        #[allow(missing_docs, reason = "each field's type documents it")]
        pub struct Settings {
            $(pub $section_field: $section_type,)+
        }

        impl Settings {
            pub(crate) fn assign(&mut self, value: Value) {
                match value {
                    $($(Value::$key(value) => self.$section_field.$field.assign(value),)+)+
                }
            }
        }
    };
}

pub(super) use define_settings;
