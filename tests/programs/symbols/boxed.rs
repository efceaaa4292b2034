// Allocates 1001 bytes through the standard library.
mod store {
    #[inline(never)]
    pub fn fill(size: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(size);
        bytes.push(1);
        bytes
    }
}

fn main() {
    println!("{}", store::fill(1000 + std::env::args().count())[0]);
}
