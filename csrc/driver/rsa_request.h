/* SPDX-License-Identifier: MIT */
/* The driver's half for RSA keys. */
#ifndef RK_RSA_REQUEST_H
#define RK_RSA_REQUEST_H

#include "driver.h"

/* The request's algorithm, mode and vault have been checked. */
enum rk_status rk_serve_rsa(const struct rk_platform *platform,
			    const struct rk_algorithm *algorithm, struct rk_request *request,
			    struct rk_rsa_operands *operands);

#endif
