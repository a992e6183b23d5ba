# SPDX-License-Identifier: MIT OR GPL-2.0
# For the tree that `regkey kmod export` writes, which also has the driver and the core.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: modules clean

modules clean:
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" $@
