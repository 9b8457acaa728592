package memory

import "syscall"

// addressSpace returns what "ulimit -v" and "ulimit -d" allow, as batch systems set them.
func addressSpace() (uint64, error) {
	var all, data syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &all); err != nil {
		return 0, err
	}
	err := syscall.Getrlimit(syscall.RLIMIT_DATA, &data)
	return min(all.Cur, data.Cur), err
}
