//! The dashboard's pool menu: the selected pool, its keys, and the prompts for a new pool.

use engine::{Command, PoolState, Stats};
use ratatui_crossterm::crossterm::event::KeyCode;

use crate::add_pool::NewPool;
use crate::derived_stats::iter_listed_pools;

pub const KEY_BINDINGS: [(&str, &str); 6] = [
    ("↑↓", "select"),
    ("Enter", "switch"),
    ("Space", "disable, enable"),
    ("a", "add"),
    ("x", "remove"),
    ("Esc", "back"),
];
const FIELD_NAMES: [&str; 3] = ["URL", "User or wallet", "Password"];
const PASSWORD_FIELD: usize = 2;
const MAX_FIELD_BYTES: usize = 1024;

/// What a key press asks of the engine.
pub enum Request {
    Command(Command),
    AddPool(PoolForm),
}

/// The text entered for a new pool.
#[derive(Default)]
pub struct PoolForm {
    group_index: usize,
    /// In the order of [`FIELD_NAMES`].
    values: [String; 3],
    field_index: usize,
}

impl PoolForm {
    pub fn get_pool(&self) -> NewPool<'_> {
        let [url, user, password] = &self.values;
        let password = Some(password.as_str()).filter(|password| !password.is_empty());
        NewPool { group_index: self.group_index, url, user, password }
    }

    /// Returns the current field's name, and its value. A password is masked.
    pub fn format_prompt(&self) -> (&'static str, String) {
        let value = &self.values[self.field_index];
        let text = match self.field_index {
            PASSWORD_FIELD => "*".repeat(value.chars().count()),
            _ => value.clone(),
        };
        (FIELD_NAMES[self.field_index], text)
    }

    /// Returns whether `key` completes the form. Only the password may be empty.
    fn handle_key(&mut self, key: KeyCode) -> bool {
        let value = &mut self.values[self.field_index];
        match key {
            KeyCode::Char(character) if value.len() < MAX_FIELD_BYTES => value.push(character),
            KeyCode::Backspace => _ = value.pop(),
            KeyCode::Enter if self.field_index == PASSWORD_FIELD => return true,
            KeyCode::Enter if !value.is_empty() => self.field_index += 1,
            _ => {}
        }
        false
    }
}

#[derive(Default)]
pub struct PoolMenu {
    /// The selected pool's index in [`Stats::pools`], which no removal changes.
    pool_index: usize,
    /// While a pool is being entered, this receives every key.
    pub form: Option<PoolForm>,
}

impl PoolMenu {
    /// Returns the selected row among the listed pools. After a removal, that is the next pool's.
    pub fn get_selected_row(&self, stats: &Stats) -> usize {
        let indices = || iter_listed_pools(stats).map(|(index, _)| index);
        let row = indices().position(|index| index >= self.pool_index);
        row.unwrap_or_else(|| indices().count().saturating_sub(1))
    }

    /// Returns a notice as the error if `key` cannot apply to the selected pool.
    pub fn handle_key(
        &mut self,
        key: KeyCode,
        stats: &Stats,
    ) -> Result<Option<Request>, &'static str> {
        if let Some(form) = &mut self.form {
            let is_complete = form.handle_key(key);
            return Ok(self.form.take_if(|_| is_complete).map(Request::AddPool));
        }
        let row = self.get_selected_row(stats);
        let row = match key {
            KeyCode::Up => row.saturating_sub(1),
            KeyCode::Down => row + 1,
            _ => row,
        };
        let Some((index, pool)) = iter_listed_pools(stats).nth(row) else { return Ok(None) };
        self.pool_index = index;
        let command = match (key, pool.state == PoolState::Disabled) {
            (KeyCode::Enter, _) => Command::SwitchToPool(index),
            (KeyCode::Char(' '), true) => Command::EnablePool(index),
            (KeyCode::Char(' '), false) => Command::DisablePool(index),
            (KeyCode::Char('x' | 'X'), true) => Command::RemovePool(index),
            (KeyCode::Char('x' | 'X'), false) => {
                return Err("Only a disabled pool can be removed: Space disables it.");
            }
            (KeyCode::Char('a' | 'A'), _) => {
                self.form = Some(PoolForm { group_index: pool.group_index, ..PoolForm::default() });
                return Ok(None);
            }
            _ => return Ok(None),
        };
        Ok(Some(Request::Command(command)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_fixtures::create_two_group_stats;

    #[test]
    fn keys_act_on_the_selected_pool_and_its_group_after_a_removal() {
        let (mut menu, mut stats) = (PoolMenu::default(), create_two_group_stats());
        stats.pools.insert(1, stats.pools[0].clone());
        stats.pools[1].state = PoolState::Removed;
        let mut press = |key| menu.handle_key(key, &stats).unwrap();
        assert!(press(KeyCode::Down).or(press(KeyCode::Down)).is_none());
        assert!(matches!(press(KeyCode::Enter), Some(Request::Command(Command::SwitchToPool(2)))));

        let to_key = |letter| if letter == '\n' { KeyCode::Enter } else { KeyCode::Char(letter) };
        assert!("a\nh:1\nx a\n".chars().all(|letter| press(to_key(letter)).is_none()));
        let Some(Request::AddPool(form)) = press(KeyCode::Enter) else { panic!("no new pool") };
        let NewPool { group_index, url, user, password } = form.get_pool();
        assert_eq!((group_index, url, user, password), (1, "h:1", "x a", None));
    }
}
