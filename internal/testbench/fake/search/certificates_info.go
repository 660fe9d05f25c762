package search

import "net/http"

// listCertificates gives the end of each certificate as its beginning too, as the security plugin does.
func listCertificates(r Request) (int, any) {
	nodes := object{}
	for _, member := range r.Cluster.Members {
		layers := object{}
		for _, layer := range []string{"http", "transport"} {
			leaf := member.Certificate(layer)
			layers[layer] = []object{{"issuer_dn": leaf.Issuer.String(), "not_after": leaf.NotAfter, "not_before": leaf.NotAfter}}
		}
		nodes[member.disk.id] = object{"name": member.Name, "certificates": layers}
	}
	return http.StatusOK, object{"nodes": nodes}
}
