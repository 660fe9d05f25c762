package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
	"opensearch-charm/juju"
)

const (
	sizeOption   = "data_volume_size"
	storageLabel = "storage.juju.is/name"
	dataStorage  = "opensearch-data"
)

// parseSize reads the option. To Kubernetes, "200" would be bytes and "200m" a fifth of one.
func parseSize(text string) (resource.Quantity, error) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' || r == '\ufeff' })
	if parts := regexp.MustCompile(`(?i)^(\d{1,6}(?:\.\d{1,3})?) *([MGT])(i?)B?$`).FindStringSubmatch(text); parts != nil {
		if size, err := resource.ParseQuantity(parts[1] + strings.ToUpper(parts[2]) + strings.ToLower(parts[3])); err == nil && !size.IsZero() {
			return *resource.NewQuantity(size.Value(), size.Format), nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("use a number with Mi, Gi or Ti, such as 200Gi, not %q", text)
}

// growVolumes brings each unit's data claim to data_volume_size. Juju would undo a change
// of the StatefulSet's template, so the claim of a later unit starts small and grows too.
func (p *Part) growVolumes(ctx context.Context) error {
	if strings.TrimSpace(p.Unit.Options.DataVolumeSize) == "" {
		return nil
	}
	size, err := parseSize(p.Unit.Options.DataVolumeSize)
	if err != nil {
		return juju.Blocked("%s: %v", sizeOption, err).UntilEvent()
	}
	client, err := p.Unit.Kube()
	var claims []unitClaim
	if err == nil {
		claims, err = listClaims(ctx, client, p.Juju.Unit.App())
	}
	if errors.Is(err, kube.ErrForbidden) {
		return p.Unit.NeedTrust(sizeOption)
	} else if err != nil {
		return fmt.Errorf("cannot read the volume claims: %w", err)
	}
	pods := unit.NodeNames(p.Peers.Goal.Staying)
	growth, err := planGrowth(size, pods, claims)
	if err != nil {
		return err
	}
	// A volume that has grown stays so. So none does unless all can.
	if err := checkClasses(ctx, client, growth.resize); err != nil {
		return err
	}
	for _, claim := range growth.resize {
		switch err := client.ResizeClaim(ctx, claim.Claim, size); {
		case err == nil:
			p.Juju.Logf(juju.Info, "asked for %s in claim %s", &size, claim.Name)
		case errors.Is(err, kube.ErrConflict), errors.Is(err, kube.ErrNotFound):
			// The status brings another pass.
		case kube.Objection(err) != "":
			return juju.Blocked("%s cannot get %s; correct it: %s", claim.pod, &size, kube.Objection(err))
		default:
			return fmt.Errorf("cannot resize claim %s: %w", claim.Name, err)
		}
	}
	return growth.status(size, len(pods))
}

type growth struct {
	// resize lists the claims that ask for another size.
	resize []unitClaim
	// short names the pods whose volume has yet to have the size.
	short []string
	// note is what Kubernetes says of one of those.
	note   string
	failed bool
}

// planGrowth returns a status if the size would shrink a volume.
func planGrowth(size resource.Quantity, pods []string, claims []unitClaim) (growth, error) {
	var g growth
	// least is the size below which some claim cannot go.
	least, largest := size, ""
	for _, pod := range pods {
		i := slices.IndexFunc(claims, func(c unitClaim) bool { return c.pod == pod && c.Labels[storageLabel] == dataStorage })
		if i < 0 || claims[i].Status.Phase != "Bound" || claims[i].Terminating() {
			g.short = append(g.short, pod)
			continue
		}
		claim := claims[i]
		asks, has := claim.Spec.Resources.Requests.Storage.Cmp(size), claim.Status.Capacity.Storage.Cmp(size)
		switch {
		// A driver may round a request up.
		case has == 0 && asks < 0, has >= 0 && asks == 0:
			continue
		case has >= 0:
			for _, kept := range []resource.Quantity{claim.Status.Capacity.Storage, claim.Spec.Resources.Requests.Storage} {
				if kept.Cmp(least) > 0 {
					least, largest = kept, pod
				}
			}
		case asks != 0:
			// A request that was too large to be met may be lowered.
			g.resize = append(g.resize, claim)
		default:
			g.heed(claim)
		}
		g.short = append(g.short, pod)
	}
	if largest != "" {
		return growth{}, juju.Blocked("a volume cannot shrink: set %s to %s or more, or reset it; that is what %s has or has asked for", sizeOption, &least, largest).UntilEvent()
	}
	return g, nil
}

// heed notes what holds up a claim that has been resized.
func (g *growth) heed(claim unitClaim) {
	for _, condition := range claim.Status.Conditions {
		switch {
		case g.failed:
		case condition.Type == "ControllerResizeError", condition.Type == "NodeResizeError":
			g.note, g.failed = claim.pod+": "+condition.Message, true
		case condition.Type == "FileSystemResizePending":
			g.note = cmp.Or(g.note, "if "+claim.pod+" stays so, delete its pod")
		}
	}
}

func (g growth) status(size resource.Quantity, pods int) error {
	switch {
	case g.failed:
		return juju.Blocked("cannot grow to %s: lower %s, or mend the storage: %s", &size, sizeOption, g.note)
	case len(g.short) > 0:
		return juju.Maintenance("growing the data volumes to %s, %d of %d done: %s", &size, pods-len(g.short), pods, cmp.Or(g.note, "waiting for "+cluster.Some(g.short)))
	}
	return nil
}

// checkClasses returns a status unless the class of each claim can expand it.
func checkClasses(ctx context.Context, client unit.Kubernetes, claims []unitClaim) error {
	checked := map[string]bool{}
	for _, claim := range claims {
		name := claim.Spec.StorageClassName
		if checked[name] {
			continue
		}
		checked[name] = true
		if name == "" {
			return juju.Blocked("the claim of %s has no storage class, so it cannot grow: reset %s", claim.pod, sizeOption).UntilEvent()
		}
		switch class, err := client.StorageClass(ctx, name); {
		case errors.Is(err, kube.ErrNotFound):
			return juju.Blocked("storage class %s is gone: create it again, or reset %s", name, sizeOption)
		case err != nil:
			return fmt.Errorf("cannot read storage class %s: %w", name, err)
		case !class.AllowVolumeExpansion:
			return juju.Blocked("storage class %s cannot expand: set its allowVolumeExpansion, or reset %s", name, sizeOption)
		}
	}
	return nil
}
