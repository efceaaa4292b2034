// Four threads each make 1,000 boxes of 4,000 bytes, and one more thread panics and unwinds.
use std::thread;

static mut SINK: *const u8 = std::ptr::null();

#[inline(never)]
fn make_boxes() {
    for _ in 0..1000 {
        let block = Box::new([7u8; 4000]);
        unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), block.as_ptr()) };
    }
}

fn main() {
    for _ in 0..4 {
        thread::spawn(make_boxes).join().unwrap();
    }
    assert!(thread::spawn(|| panic!("planned")).join().is_err());
    println!("ok");
}
