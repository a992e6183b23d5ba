// Keeps an AES-GCM cipher and an HMAC of the key in a file, wipes its own copy, and waits.
package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	key := must(os.ReadFile(os.Args[1]))
	gcm := must(cipher.NewGCM(must(aes.NewCipher(key))))
	mac := hmac.New(sha256.New, key)
	for i := range key {
		key[i] = 0
	}
	fmt.Println("ready")
	fmt.Scanln()
	runtime.KeepAlive(gcm)
	runtime.KeepAlive(mac)
}
