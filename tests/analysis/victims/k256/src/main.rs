//! ECDSA with RustCrypto's k256. It takes the arguments of ../../one_signature.h, and prints the same.

use k256::ecdsa::{signature::Signer, Signature, SigningKey};
use std::{env, fs, hint::black_box, io};
use zeroize::{Zeroize, Zeroizing};

/// The padding keeps the library's frames below any that printing uses.
#[inline(never)]
fn sign(path: &str) -> Signature {
    let padding = [0u8; 1 << 15];
    black_box(&padding);
    let d = Zeroizing::new(fs::read(path).expect("a key file"));
    SigningKey::from_slice(&d).expect("a key").sign(b"message")
}

#[inline(never)]
fn wipe_stack() {
    black_box(&mut [0u8; 1 << 19]).zeroize();
}

fn main() {
    let [_, path, manner]: [String; 3] = Vec::from_iter(env::args()).try_into().expect("2 arguments");
    let signature = sign(&path);
    if manner == "careful" {
        wipe_stack();
    }
    println!("{signature:x}\nready");
    io::stdin().lines().count();
}
