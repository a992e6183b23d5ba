/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What differs between the versions of Linux. */
#ifndef RK_COMPAT_H
#define RK_COMPAT_H

#include <asm/cpufeature.h>
#include <crypto/sha2.h>
#include <linux/version.h>

#ifdef X86_FEATURE_FRED
#define rk_cpu_uses_fred() cpu_feature_enabled(X86_FEATURE_FRED)
#else
#define rk_cpu_uses_fred() false
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
#define rk_sha256_state struct sha256_ctx
#else
#define rk_sha256_state struct sha256_state
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define RK_KERNEL_HAS_KDUMP IS_ENABLED(CONFIG_CRASH_DUMP)
#else
#define RK_KERNEL_HAS_KDUMP IS_ENABLED(CONFIG_KEXEC_CORE)
#endif

#endif
