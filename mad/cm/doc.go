// Package cm is an adapter's connection manager (CM), behaving as Linux's ib_cm does.
//
// A [Manager] comes from the adapter's CM method. It agrees with a peer's manager which two QPs form a connection, and
// on which terms. The QPs stay the program's: it sets them up from [Conn.Terms] as the events come.
//
//	active end                           passive end
//	Manager.NewConn                      Manager.Listen
//	Conn.Connect        -- REQ  -->      Requested
//	Accepted            <-- REP  --      Conn.Accept
//	Conn.Confirm        -- RTU  -->      Established
//	Conn.Disconnect     -- DREQ -->      DisconnectRequested
//	Disconnected        <-- DREP --      Conn.Disconnect
//
// Either end may disconnect. For datagrams there is no connection: [Conn.Resolve] asks which QP has a service (SIDR),
// the listener gets [Asked], and its [Conn.Answer] gives the asker [Answered].
//
// A REQ, REP, DREQ or SIDR request is sent again until it is answered or its retries are spent. The other messages
// are sent again only when the peer repeats itself.
//
// # Callbacks
//
// A [Handler] runs on the adapter's node, and may call any method of the manager and its connections. No method calls
// a handler before it returns, other than [Conn.Establish].
//
// # Limitations
//
// There are no alternate paths (LAP and APR are dropped), routers, redirection, reliable datagrams or XRC.
package cm
