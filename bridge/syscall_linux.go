package bridge

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The system calls here do not tell the Go scheduler that they might block. It would hand the processor to another
// thread and back for each MAD, which costs more than simulating that does.

// readNow reads from a descriptor that does not block.
func readNow(fd int, buffer []byte) (int, error) {
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
	return countOr(n, errno)
}

// sendNow writes to a socket that does not block.
func sendNow(fd int, data []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	return countOr(n, errno)
}

// waitBriefly is epoll_wait, for a millisecond at most.
func waitBriefly(epoll int, events []unix.EpollEvent, milliseconds int) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)),
		uintptr(milliseconds), 0, 0)
	return countOr(n, errno)
}

func countOr(n uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
