//! The terminal dashboard's thread and event loop.

mod banner;
mod layout;
mod pool_menu;
mod screen;
mod view;
mod widgets;

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread;
use std::time::Duration;

use ratatui::layout::Rect;
use ratatui_crossterm::crossterm::event::{self, Event, KeyEventKind};
use tracing::warn;

use self::pool_menu::Request;
use self::screen::Screen;
use self::view::View;
use crate::context::MonitorContext;
use crate::log::{self, tail::lock_tail};
use crate::terminal_mode;

/// The interval at which the thread polls for a new snapshot and for shutdown.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The maximum wait at shutdown for a thread that is blocked on terminal output.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// The dashboard. It owns the terminal until it is dropped.
pub struct Dashboard {
    shutdown_sender: Sender<()>,
    /// Disconnects when the thread exits.
    exit_receiver: Receiver<()>,
}

impl Dashboard {
    /// Whether the standard streams are a capable terminal and this process is in its foreground.
    pub fn is_available() -> bool {
        screen::is_available()
    }

    /// Acquires the terminal, and redirects the log from standard error to the dashboard. Only the
    /// dashboard's thread writes to the terminal, so this returns even if the terminal is stopped.
    pub fn open(context: Arc<MonitorContext>, use_colors: bool) -> io::Result<Self> {
        let ((shutdown_sender, shutdown_receiver), (exit_sender, exit_receiver)) =
            (channel(), channel());
        let screen = Screen::new()?;
        thread::Builder::new().name("dashboard".to_owned()).spawn(move || {
            let _exit_sender = exit_sender;
            if let Err(error) = run_event_loop(screen, &context, &shutdown_receiver, use_colors) {
                warn!("dashboard failed; mining continues: {error}");
            }
        })?;
        Ok(Self { shutdown_sender, exit_receiver })
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _already_exited = self.shutdown_sender.send(());
        let _exited_or_timed_out = self.exit_receiver.recv_timeout(SHUTDOWN_TIMEOUT);
        terminal_mode::restore_input();
    }
}

fn run_event_loop(
    mut screen: Screen,
    context: &MonitorContext,
    shutdown_receiver: &Receiver<()>,
    use_colors: bool,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let (mut view, mut drawn_snapshot_time) = (View { use_colors, ..View::default() }, None);
    let is_open =
        || shutdown_receiver.try_recv() == Err(TryRecvError::Empty) && !log::has_fatal_signal();
    // Lines that are already queued belong on the main screen.
    while !log::is_stderr_idle() {
        if !is_open() {
            return Ok(());
        }
        thread::sleep(POLL_INTERVAL);
    }
    terminal_mode::enter(screen.terminal.backend_mut())?;
    while is_open() {
        let stats = context.control.get_stats();
        if drawn_snapshot_time.replace(stats.elapsed) != Some(stats.elapsed) {
            let (history, log_lines) = (context.copy_history(&stats), lock_tail().copy_lines());
            let worker_id = &context.identity.worker_id;
            let data = layout::FrameData {
                stats: &stats,
                history: &history,
                log_lines: &log_lines,
                worker_id,
            };
            screen.terminal.draw(|frame| layout::draw_dashboard(frame, &data, &mut view))?;
        }
        if event::poll(POLL_INTERVAL)? {
            drawn_snapshot_time = None;
            match event::read()? {
                Event::Key(key) if key.kind == KeyEventKind::Press => {
                    if let Some(request) = view.handle_key(key, &stats)
                        && let Err(error) = runtime.block_on(execute_request(request, context))
                    {
                        view.notice = Some(format!("Not done: {error}."));
                    }
                }
                // Forces a full redraw, even if the terminal has returned to its previous size.
                Event::Resize(columns, rows) => {
                    screen.terminal.resize(Rect::new(0, 0, columns, rows))?
                }
                _ => {}
            }
        }
    }
    Ok(())
}

async fn execute_request(request: Request, context: &MonitorContext) -> Result<(), Box<dyn Error>> {
    let command = match request {
        Request::Command(command) => command,
        Request::AddPool(form) => form.get_pool().create_command(context)?,
    };
    context.control.send_command(command).await?;
    Ok(())
}
