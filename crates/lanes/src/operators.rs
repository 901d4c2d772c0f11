//! Macros that implement the operators of a word type.

/// Implements one operator for a word type, with its compound-assignment and constant-operand
/// variants.
#[doc(hidden)]
#[macro_export]
macro_rules! operator {
    ([$($generics:tt)*] $word:ty, $int:ty: $op:ident $method:ident $assign:ident $assign_method:ident,
     |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> ::std::ops::$op for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
        impl<$($generics)*> ::std::ops::$op<$int> for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, constant: $int) -> Self {
                let constant = <Self as $crate::Word>::splat($crate::Word::backend(self), constant);
                ::std::ops::$op::$method(self, constant)
            }
        }
        $crate::operator!(@assign [$($generics)*] $word, $word: $op $method $assign $assign_method);
        $crate::operator!(@assign [$($generics)*] $word, $int: $op $method $assign $assign_method);
    };
    (@assign [$($generics:tt)*] $word:ty, $right:ty:
     $op:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<$($generics)*> ::std::ops::$assign<$right> for $word {
            #[inline(always)]
            fn $assign_method(&mut self, right: $right) {
                *self = ::std::ops::$op::$method(*self, right);
            }
        }
    };
}

/// Implements every operator of [`Word`] for a backend's word type.
#[macro_export]
macro_rules! word_operators {
    ([$($generics:tt)*] $word:ty, $int:ty, |$a:ident, $b:ident| {
        add: $add:expr, sub: $sub:expr, and: $and:expr, or: $or:expr, xor: $xor:expr,
        shl: $shl:expr, shr: $shr:expr $(,)?
    }) => {
        $crate::operator!([$($generics)*] $word, $int: Add add AddAssign add_assign, |$a, $b| $add);
        $crate::operator!([$($generics)*] $word, $int: Sub sub SubAssign sub_assign, |$a, $b| $sub);
        $crate::operator!([$($generics)*] $word, $int: BitAnd bitand BitAndAssign bitand_assign, |$a, $b| $and);
        $crate::operator!([$($generics)*] $word, $int: BitOr bitor BitOrAssign bitor_assign, |$a, $b| $or);
        $crate::operator!([$($generics)*] $word, $int: BitXor bitxor BitXorAssign bitxor_assign, |$a, $b| $xor);
        $crate::word_operators!(@shift [$($generics)*] $word: Shl shl, |$a, $b| $shl);
        $crate::word_operators!(@shift [$($generics)*] $word: Shr shr, |$a, $b| $shr);
        impl<$($generics)*> ::std::ops::Not for $word {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                self ^ <$int>::MAX
            }
        }
    };
    (@shift [$($generics:tt)*] $word:ty: $op:ident $method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> ::std::ops::$op<u32> for $word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $b: u32) -> Self {
                let $a = self;
                $body
            }
        }
    };
}
