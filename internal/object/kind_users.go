package object

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"opensearch-charm/internal/api"
)

// Users is the kind of internal users.
const Users = "users"

// PasswordPointer is where a user's password is among its Secrets. With none there, the charm makes one.
const PasswordPointer = "/password"

// PasswordSecret returns a user's Secrets, less the end of line that a file brings into a Juju secret.
func PasswordSecret(password string) map[string][]byte {
	return map[string][]byte{PasswordPointer: []byte(strings.TrimRight(password, "\r\n"))}
}

const usersPath = securityAPI + "internalusers"

func init() {
	register(Kind{Name: Users, Rank: 100, Path: usersPath, Check: checkUser, Put: putUser})
}

func checkUser(name string, o Object) error {
	body := fieldsOf(o.Body)
	attributes, _ := body["attributes"].(map[string]any)
	for key := range attributes {
		if strings.HasPrefix(key, "juju_") {
			return errors.New("remove the attributes juju_*, which are the charm's")
		}
	}
	_, hasPassword := body["password"]
	_, hasHash := body["hash"]
	switch password, given := o.Secrets[PasswordPointer]; {
	case name == "admin" || name == "kibanaserver":
		return errors.New("use another name, since the charm keeps this user")
	case strings.Contains(name, ":"):
		return errors.New("use a name with no colon, which no login could send")
	case hasPassword || hasHash:
		return errors.New("remove its password or hash, which anybody can read here; give password_secret, or have one generated")
	case given && (len(password) < api.MinPassword || len(password) > api.MaxPassword):
		return fmt.Errorf("give its secret a password of %d to %d bytes", api.MinPassword, api.MaxPassword)
	}
	return checkNoClient(name, o)
}

// putUser sends only the hash of the password. No API shows that, so the user is
// reserved, or a password that somebody changed would go unnoticed.
func putUser(ctx context.Context, c Cluster, name string, body, _ json.RawMessage) error {
	user := fieldsOf(body)
	password, _ := user["password"].(string)
	delete(user, "password")
	if _, chosen := user["reserved"]; !chosen {
		user["reserved"] = true
	}
	var err error
	if user["hash"], err = api.HashPassword(password, c.HashCost); err != nil {
		return err
	}
	return c.Do(ctx, http.MethodPut, under(usersPath, name), user, nil)
}
