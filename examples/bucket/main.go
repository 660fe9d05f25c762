// Command bucket is a providing charm on the base. It offers the S3 bucket in its
// options, in the first generation of the s3 interface, which has the keys in the
// databag. It is for trials: in production, use Canonical's s3-integrator.
package main

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

func main() {
	charm.Main(func(env charm.Environment) (*charm.Charm, error) {
		c, err := charm.New(env)
		if err != nil {
			return nil, err
		}
		provider := relations.NewProvider(c.Juju, "s3-credentials", func(ctx context.Context, _ relations.Requested) error {
			return c.Configure(ctx)
		})
		c.SetRelation(provider)
		c.Steps = append(c.Steps, charm.Step{Name: "s3", Run: func(context.Context) error { return answer(c.Juju, provider) }})
		return c, nil
	})
}

func answer(client *juju.Client, provider *relations.Provider) error {
	if leader, err := client.IsLeader(); !leader || err != nil {
		return err
	}
	var options juju.Bag
	if err := client.Config(&options); err != nil {
		return err
	}
	requests, err := provider.Requests()
	if err != nil {
		return err
	}
	for _, request := range requests {
		if err := provider.Answer(request.Relation, options); err != nil {
			return err
		}
	}
	return nil
}
