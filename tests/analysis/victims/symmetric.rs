//! Keeps RustCrypto's AES-256 with the key in a file, and waits.

use aes::cipher::KeyInit;

fn main() {
    let key = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let cipher = aes::Aes256::new_from_slice(&key).unwrap();
    std::hint::black_box(&cipher);
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    std::hint::black_box(&cipher);
}
