// Package attr holds the layouts of the attributes that MADs carry: those of subnet and performance management, notices,
// and the SA's records. It holds no behaviour. Fields carry the specification's names; the attributes' IDs are in package wire.
//
// Limitations: it covers what the built-in agents serve, so it has no record of a service or a multicast member.
package attr
