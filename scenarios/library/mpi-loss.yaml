version: 1
description: Real Open MPI delivers every byte although the fabric loses packets. Needs --allow-exec, Open MPI 4 and NetPIPE.

topology: {star: [a, b]}

# mpirun reaches b by ssh. With -i, NetPIPE checks the bytes of each message. It reports on its standard error.
steps:
  - id: netpipe
    do: exec
    node: a
    command: [sh, -c, "mpirun --allow-run-as-root -H a,b NPopenmpi -i -n 2 -l 1024 -u 65536 -o /dev/null 2>&1"]

# Open MPI fetches a long message by RDMA read.
faults:
  - {id: loss, do: drop, match: {opcode: rc_read_response_middle}, skip: 5, times: 2}

expect:
  - {count: {event: drop, fault: loss}, is: 4} # Two from each host.
  - {output: Integrity check passed, of: netpipe, is: 13}
  - {output: failed, of: netpipe, is: 0}
