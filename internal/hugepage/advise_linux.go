package hugepage

import "syscall"

// advise may fail, which costs only speed.
func advise(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
