/* Reads the public key whose private key is to be found. */
#ifndef RK_PUBLIC_FILE_H
#define RK_PUBLIC_FILE_H

#include <stddef.h>
#include <stdint.h>

/*
 * Writes the key's SubjectPublicKeyInfo, and returns its size or 0. If `algorithm` is NULL, the key
 * may be of any type, and hex that is a key for several algorithms gives one for each, end to end.
 */
size_t public_file_read(const char *path, const char *algorithm, uint8_t *der, size_t room);

#endif
