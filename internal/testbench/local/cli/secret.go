package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

func secretFlags(cmd *cobra.Command, file, info *string) *cobra.Command {
	cmd.Flags().StringVar(file, "file", "", "a YAML or JSON file of keys and values")
	cmd.Flags().StringVar(info, "info", "", "the secret's description")
	return cmd
}

func (s *session) addSecret() *cobra.Command {
	var file, info string
	return secretFlags(s.command("add-secret NAME [KEY[#base64|#file]=VALUE...]", "Add a secret, and print its URI", 1, many, func(_ context.Context, args []string) error {
		if strings.Contains(args[0], "=") {
			return errors.New("the secret's name must come before its content")
		}
		content, err := model.ParseSecretContent(args[1:], file, s.readFile)
		if err != nil {
			return err
		}
		uri, err := s.model.AddSecret(args[0], content)
		if err != nil {
			return err
		}
		fmt.Fprintln(s.Out, uri)
		return s.model.DescribeSecret(uri, info)
	}), &file, &info)
}

func (s *session) updateSecret() *cobra.Command {
	var file, info string
	return secretFlags(s.command("update-secret NAME|URI [KEY[#base64|#file]=VALUE...]", "Replace a secret's content", 1, many, func(_ context.Context, args []string) error {
		content, err := model.ParseSecretContent(args[1:], file, s.readFile)
		if err == nil && (len(content) > 0 || info == "") {
			err = s.model.UpdateSecret(args[0], content)
		}
		if err == nil && info != "" {
			err = s.model.DescribeSecret(args[0], info)
		}
		return err
	}), &file, &info)
}

func (s *session) removeSecret() *cobra.Command {
	return s.command("remove-secret NAME|URI", "Remove a secret", 1, 1, func(_ context.Context, args []string) error {
		return s.model.RemoveSecret(args[0])
	})
}

func (s *session) grantSecret() *cobra.Command {
	return s.secretAccess("grant-secret", "Let applications read a secret", (*model.Model).GrantSecret)
}

func (s *session) revokeSecret() *cobra.Command {
	return s.secretAccess("revoke-secret", "Stop applications from reading a secret", (*model.Model).RevokeSecret)
}

func (s *session) secretAccess(verb, short string, change func(m *model.Model, ref, app string) error) *cobra.Command {
	return s.command(verb+" NAME|URI APPLICATION[,APPLICATION...]", short, 2, 2, func(_ context.Context, args []string) error {
		for app := range strings.SplitSeq(args[1], ",") {
			if err := change(s.model, args[0], app); err != nil {
				return err
			}
		}
		return nil
	})
}

type secretView struct {
	Revision    int              `json:"revision"`
	Rotation    string           `json:"rotation,omitempty"`
	Owner       string           `json:"owner"`
	Description string           `json:"description,omitempty"`
	Name        string           `json:"name,omitempty"`
	Label       string           `json:"label,omitempty"`
	Created     time.Time        `json:"created"`
	Updated     time.Time        `json:"updated"`
	Content     any              `json:"content,omitempty"`
	Revisions   []map[string]int `json:"revisions,omitempty"`
	Access      []accessView     `json:"access,omitempty"`
}

type accessView struct {
	Target string `json:"target"`
	Role   string `json:"role"`
}

func viewSecret(secret model.Secret, withRevisions bool) secretView {
	view := secretView{
		Revision: secret.Revision, Rotation: secret.Rotation, Owner: secret.Owner, Description: secret.Description, Label: secret.Label,
		Created: secret.Created.UTC().Truncate(time.Second), Updated: secret.Updated.UTC().Truncate(time.Second),
	}
	if secret.Owner == "" {
		view.Owner, view.Name, view.Label = "<model>", secret.Label, ""
	}
	for _, subject := range secret.Grants {
		view.Access = append(view.Access, accessView{Target: model.Tag(subject), Role: "view"})
	}
	if withRevisions {
		for _, number := range secret.Revisions {
			view.Revisions = append(view.Revisions, map[string]int{"revision": number})
		}
	}
	return view
}

func (s *session) secrets() *cobra.Command {
	var f format
	var revisions bool
	cmd := s.command("secrets", "List the secrets", 0, 0, func(context.Context, []string) error {
		views := map[string]secretView{}
		rows := [][]string{{"ID", "Name", "Owner", "Revision", "Last updated"}}
		for _, secret := range s.model.Secrets() {
			view := viewSecret(secret, revisions)
			views[secret.ID] = view
			rows = append(rows, []string{secret.ID, cmp.Or(view.Name, "-"), view.Owner, strconv.Itoa(view.Revision), formatTime(view.Updated)})
		}
		if f.name == formatTabular {
			return writeTable(s.Out, rows)
		}
		return f.write(s.Out, views)
	})
	cmd.Aliases = []string{"list-secrets"}
	cmd.Flags().BoolVar(&revisions, "revisions", false, "list each secret's revisions")
	return f.addTo(cmd, formatTabular)
}

func (s *session) showSecret() *cobra.Command {
	var f format
	var reveal, revisions bool
	cmd := s.command("show-secret NAME|URI", "Show a secret", 1, 1, func(_ context.Context, args []string) error {
		secret, err := s.model.Secret(args[0])
		if err != nil {
			return err
		}
		view := viewSecret(secret, revisions)
		switch {
		case reveal && f.name == formatJSON:
			// Juju's JSON has this extra level, and its YAML does not.
			view.Content = map[string]map[string]string{"Data": secret.Content}
		case reveal:
			view.Content = secret.Content
		}
		return f.write(s.Out, map[string]secretView{secret.ID: view})
	})
	cmd.Flags().BoolVar(&reveal, "reveal", false, "show the content")
	cmd.Flags().BoolVar(&revisions, "revisions", false, "list the revisions")
	return f.addTo(cmd, formatYAML)
}
