//! The dashboard's view state and key bindings.

use engine::{Command, Stats};
use ratatui_crossterm::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::pool_menu::{PoolMenu, Request};
use crate::tables::{self, Table};

pub type TableBuilder = fn(&Stats) -> Table;

/// The view state that key presses change.
#[derive(Default)]
pub struct View {
    /// The table that replaces the log panel, and the key that selected it.
    pub detail_table: Option<(char, TableBuilder)>,
    /// While open, it replaces the log panel and `detail_table`.
    pub pool_menu: Option<PoolMenu>,
    /// The index of the first visible row in tables that overflow their panel.
    pub scroll_offset: usize,
    /// Replaces the key bindings in the footer until the next key press.
    pub notice: Option<String>,
    pub use_colors: bool,
}

impl View {
    pub fn handle_key(&mut self, key: KeyEvent, stats: &Stats) -> Option<Request> {
        self.notice = None;
        let has_form = self.pool_menu.as_ref().is_some_and(|menu| menu.form.is_some());
        // On Windows, AltGr sets both CONTROL and ALT.
        let is_control_key = key.modifiers.contains(KeyModifiers::CONTROL)
            && !(has_form && key.modifiers.contains(KeyModifiers::ALT));
        match (key.code, &mut self.pool_menu) {
            (KeyCode::Char('c'), _) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Request::Command(Command::Stop));
            }
            (KeyCode::Char(_), _) if is_control_key => {}
            (KeyCode::Esc, Some(menu)) if has_form => menu.form = None,
            (KeyCode::Esc | KeyCode::Char('o' | 'O'), Some(_)) if !has_form => {
                self.pool_menu = None
            }
            (KeyCode::Char('q' | 'Q'), Some(_)) if !has_form => {
                return self.handle_letter('q').map(Request::Command);
            }
            (code, Some(menu)) => match menu.handle_key(code, stats) {
                Ok(request) => return request,
                Err(notice) => self.notice = Some(notice.to_owned()),
            },
            (KeyCode::Char(letter), None) => {
                return self.handle_letter(letter.to_ascii_lowercase()).map(Request::Command);
            }
            (KeyCode::Esc, None) => self.detail_table = None,
            (KeyCode::Up, None) => self.scroll_offset = self.scroll_offset.saturating_sub(1),
            (KeyCode::Down, None) => self.scroll_offset += 1,
            _ => {}
        }
        None
    }

    fn handle_letter(&mut self, letter: char) -> Option<Command> {
        let mut toggle_table = |build_table: TableBuilder| {
            let is_visible =
                self.detail_table.is_some_and(|(visible_letter, _)| visible_letter == letter);
            self.detail_table = (!is_visible).then_some((letter, build_table));
            None
        };
        let (notice, command) = match letter {
            'h' => return toggle_table(tables::build_hashrate_table),
            's' => return toggle_table(tables::build_result_table),
            'c' => return toggle_table(tables::build_connection_table),
            'e' => return toggle_table(tables::build_health_table),
            'o' => {
                self.pool_menu = Some(PoolMenu::default());
                return None;
            }
            'q' => ("Stopping.", Some(Command::Stop)),
            'p' => ("Paused: r resumes, o opens the pool menu.", Some(Command::Pause)),
            'r' => ("Resumed: p pauses, s shows the results.", Some(Command::Resume)),
            'g' | 'd' => ("Adit has no such menu. e shows the devices' health.", None),
            _ => return None,
        };
        self.notice = Some(notice.to_owned());
        command
    }
}
