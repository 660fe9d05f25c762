package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// BudgetKind is that of a PodDisruptionBudget.
var BudgetKind = Kind{Group: "policy", Name: "PodDisruptionBudget", Resource: "poddisruptionbudgets"}

const nameLabel = "app.kubernetes.io/name"

// Budget is a PodDisruptionBudget.
type Budget struct {
	Meta `json:"metadata"`
	Spec BudgetSpec
}

// BudgetSpec says which pods may be evicted.
type BudgetSpec struct {
	Selector       *Selector          `json:"selector"`
	MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`
	// Unhealthy says whether a pod that is not ready may go regardless.
	Unhealthy string `json:"unhealthyPodEvictionPolicy"`
}

// The values of [BudgetSpec.Unhealthy].
const (
	AlwaysAllow     = "AlwaysAllow"
	IfHealthyBudget = "IfHealthyBudget"
)

// Selector picks objects by their labels.
type Selector = metav1.LabelSelector

// PodsOf selects the pods of some applications.
func PodsOf(apps []string) *Selector {
	return &Selector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: nameLabel, Operator: metav1.LabelSelectorOpIn, Values: apps}}}
}

// Covers reports whether the budget selects a pod.
func (b Budget) Covers(pod Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

// MayCover reports whether the budget could select a pod of an application, by its name alone.
func (b Budget) MayCover(app string) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	if err != nil {
		return false
	}
	required, selects := selector.Requirements()
	return selects && !slices.ContainsFunc(required, func(r labels.Requirement) bool {
		return r.Key() == nameLabel && !r.Matches(labels.Set{nameLabel: app})
	})
}

// ReasonAnnotation tells the operator whether a pod may go, and why not.
const ReasonAnnotation = "opensearch-charm/evictions"

// Reason returns that annotation, which only the charm's budgets have.
func (b Budget) Reason() string { return b.Annotations[ReasonAnnotation] }

// Open reports whether a budget of the charm's lets a pod go.
func (b Budget) Open() bool { return b.Spec.MaxUnavailable.IntValue() > 0 }

// Budgets lists those of the namespace.
func (c *Client) Budgets(ctx context.Context) ([]Budget, error) {
	all, err := as[list[Budget]](c.resource(BudgetKind.Group, BudgetKind.Resource).List(ctx, metav1.ListOptions{}))
	return all.Items, err
}
