//! A scheduler and two executors on loopback, which the tests share. Each is this program, started again.

use std::io::{self, BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{self, Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, thread};

use tpcdi_cluster::{Client, Executor, Scheduler};
use tpcdi_engine::cluster::Cluster;

/// Empty for the scheduler, and its address for an executor.
const SERVES: &str = "TPCDI_TEST_SERVES";
const ANY_PORT: &str = "127.0.0.1:0";

static SERVERS: LazyLock<(String, [Child; 3])> = LazyLock::new(|| {
    let start = |scheduler: &str| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.env(SERVES, scheduler).env("TMPDIR", env!("CARGO_TARGET_TMPDIR"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut scheduler = start("");
    let address = BufReader::new(scheduler.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (address.clone(), [scheduler, start(&address), start(&address)])
});

pub fn connect() -> Arc<Client> {
    let ready = |_| {
        let client = Client::connect(&SERVERS.0).ok().filter(|client| client.capacity().tasks == 2);
        client.is_none().then(|| thread::sleep(Duration::from_millis(100)));
        client
    };
    (0..600).find_map(ready).expect("the executors have not come up")
}

/// A server ends when the tests do, since they then close its input.
pub fn serve_if_asked() {
    let Ok(scheduler) = env::var(SERVES) else { return };
    thread::spawn(|| {
        let _ = io::stdin().read_line(&mut String::new());
        process::exit(0)
    });
    tpcdi_engine::silence_decoder_panics();
    if scheduler.is_empty() {
        let scheduler = Scheduler::bind(ANY_PORT).unwrap();
        println!("{}", scheduler.address().unwrap());
        scheduler.serve().unwrap();
    } else {
        Executor::new(&scheduler, ANY_PORT, NonZeroUsize::MIN, None).unwrap().serve().unwrap();
    }
    process::exit(0)
}
