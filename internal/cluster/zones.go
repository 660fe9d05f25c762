package cluster

// What zone awareness is made of.
const (
	// ZoneSource is the option, and the source of AwarenessKey.
	ZoneSource    = "zone_awareness"
	AwarenessKey  = "cluster.routing.allocation.awareness.attributes"
	ZoneAttribute = "zone"
	ZoneKey       = "node.attr." + ZoneAttribute
	// UnknownZone is the zone of a node that cannot learn its own. With none, it would get no shards.
	UnknownZone = "unknown"
)

// Aware reports whether zone_awareness has turned allocation awareness on.
func (a Accepted) Aware() bool { return len(a.Source(ZoneSource).Settings) > 0 }
