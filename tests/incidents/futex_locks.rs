// Rust's locks are futexes. Workers wait for a Mutex behind compact, or for an RwLock behind reload.
// With "crossed", two threads take two locks in opposite orders. With "shared", idle workers take
// turns at one receiver, which is healthy.
// Expect: -- mutex => long_hold compact STORE
// Expect: --mode light -- rwlock => long_hold reload CONFIG
// Expect: -- crossed => deadlock STORE INDEX
// Expect: -- shared => none
use std::sync::{mpsc, Arc, Mutex, RwLock};
use std::{env, process, thread, time::Duration};

static STORE: Mutex<u64> = Mutex::new(0);
static INDEX: Mutex<u64> = Mutex::new(0);
static CONFIG: RwLock<u64> = RwLock::new(0);

fn pause(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

#[inline(never)]
fn compact() {
    let _store = STORE.lock().unwrap();
    pause(60);
}

#[inline(never)]
fn reload() {
    let _config = CONFIG.write().unwrap();
    pause(60);
}

fn serve(behind_mutex: bool) {
    for _ in 0..3 {
        thread::spawn(|| loop {
            let step = *CONFIG.read().unwrap();
            *STORE.lock().unwrap() += step;
            pause(1);
        });
    }
    for _ in 0..8 {
        if behind_mutex {
            compact();
        } else {
            reload();
        }
        pause(20);
    }
}

fn cross() {
    for (first, second) in [(&STORE, &INDEX), (&INDEX, &STORE)] {
        thread::spawn(move || {
            let _outer = first.lock().unwrap();
            pause(150);
            let _inner = second.lock().unwrap();
        });
    }
    pause(900);
}

fn share_a_receiver() {
    let (sender, jobs) = mpsc::channel::<u64>();
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..4 {
        let jobs = Arc::clone(&jobs);
        thread::spawn(move || loop {
            let job = jobs.lock().unwrap().recv();
            pause(job.unwrap_or(1000));
        });
    }
    for _ in 0..30 {
        pause(25);
        sender.send(2).unwrap();
    }
}

fn main() {
    match env::args().nth(1).as_deref() {
        Some("mutex") => serve(true),
        Some("rwlock") => serve(false),
        Some("crossed") => cross(),
        _ => share_a_receiver(),
    }
    process::exit(0);
}
