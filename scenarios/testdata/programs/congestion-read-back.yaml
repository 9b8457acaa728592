version: 1
description: Under every bring-up ibccquery reads back what the scenario has set, and both logs tell of an incast.
topology: {star: [mgr, a, b]}
sweep: {up: [instant, sm, opensm]}
subnet:
  bring_up: $up
  congestion_control:
    {threshold: 13, packet_size: 3, marking_rate: 2, victim_mask: [1, 3], port_control: sl, control_map: 0x21,
     ccti_timer: 300, ccti_increase: 2, trigger_threshold: 3, ccti_min: 1, cct: '0:0,0:0,3:9,1:700'}
steps:
  - {id: incast, do: stream, from: [mgr, a], to: b, sl: 5, count: 8}
  - {id: switch, after: incast, do: exec, command: [sh, congestion-query.sh, switch, CI, SS, SP, CL, TI]}
  - {id: ca, after: switch, do: exec, node: a, command: [sh, congestion-query.sh, ca, CI, CS, CT, CL, CL]}
expect:
  - {output: '^Victim_Mask:\.+0{62}0a$', of: switch, is: 1}
  # Once for the switch, and once for each of its three ports.
  - {output: '^Threshold:\.+0x0*d$', of: switch, is: 4}
  - {output: '^Packet_Size:\.+3$', of: switch, is: 4}
  - {output: 'Marking_Rate:\.+2$', of: switch, is: 4}
  - {output: '^PortMap:\.+0{62}08$', of: switch, is: 1}
  - {output: '^SL:\.+5$', of: switch, is: 1..15}
  - {output: '^Timestamp:\.+[1-9]', of: switch, is: 2..}
  - {output: '^ControlTableCap:\.+2$', of: ca, is: 1}
  - {output: '^Port_Control:\.+0x0001$', of: ca, is: 1}
  - {output: '^Control_Map:\.+0x0021$', of: ca, is: 1}
  - {output: '^(CCTI_Timer:\.+300|CCTI_Increase:\.+2|Trigger_Threshold:\.+3|CCTI_Min:\.+1)$', of: ca, is: 8}
  - {output: '^(CCTI_Limit:\.+3|CCT_Shift:\.+[13]|CCT_Multiplier:\.+(9|700))$', of: ca, is: 5}
  # Reading the log clears its count and its map, and leaves the events.
  - {output: '^ThresholdEventCounter:\.+[1-9]', of: ca, is: 1}
  - {output: '^ThresholdCongestionEventMap:\.+0x0020$', of: ca, is: 1}
  - {output: '^SL_CN_Entry:\.+5$', of: ca, is: 2..}
  - {output: '^Local_QP_CN_Entry:\.+512$', of: ca, is: 2..}
