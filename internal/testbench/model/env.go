package model

import (
	"strconv"
	"strings"
)

// ToolsDir is where a unit's hook tools are, in its charm container.
func ToolsDir(unitName string) string { return "/var/lib/juju/tools/" + Tag(unitName) }

// Env returns the hook's whole environment.
func (h *Hook) Env() map[string]string {
	defer h.m.read()()
	e, dir := h.event, AgentDir(h.u.name)
	env := map[string]string{
		"CHARM_DIR":                 dir + "/charm",
		"CLOUD_API_VERSION":         "1.32.0",
		"JUJU_AGENT_SOCKET_ADDRESS": dir + "/agent.socket",
		"JUJU_AGENT_SOCKET_NETWORK": "unix",
		"JUJU_API_ADDRESSES":        h.m.controllerAddress().String() + ":17070",
		"JUJU_AVAILABILITY_ZONE":    "",
		"JUJU_CHARM_DIR":            dir + "/charm",
		"JUJU_CHARM_FTP_PROXY":      "",
		"JUJU_CHARM_HTTPS_PROXY":    "",
		"JUJU_CHARM_HTTP_PROXY":     "",
		"JUJU_CHARM_NO_PROXY":       "127.0.0.1,localhost,::1",
		"JUJU_CONTEXT_ID":           h.id,
		"JUJU_HOOK_NAME":            "",
		"JUJU_MACHINE_ID":           "",
		"JUJU_MODEL_NAME":           h.m.opts.Name,
		"JUJU_MODEL_UUID":           h.m.uuid,
		"JUJU_PRINCIPAL_UNIT":       "",
		"JUJU_UNIT_NAME":            h.u.name,
		"JUJU_VERSION":              h.m.version(),
		"LANG":                      "C.UTF-8",
		"PATH":                      ToolsDir(h.u.name) + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	}
	set := func(key, value string) {
		if value != "" {
			env[key] = value
		}
	}
	switch {
	case e.isHook():
		env["JUJU_HOOK_NAME"], env["JUJU_DISPATCH_PATH"] = e.Name(), "hooks/"+e.Name()
	case e.Kind == Action:
		env["JUJU_DISPATCH_PATH"] = "actions/" + e.Action
	}
	if h.task != nil {
		env["JUJU_ACTION_NAME"] = h.task.Action
		env["JUJU_ACTION_UUID"] = strconv.Itoa(e.Task)
		env["JUJU_ACTION_TAG"] = "action-" + strconv.Itoa(e.Task)
	}
	if e.isRelation() {
		env["JUJU_RELATION"], env["JUJU_RELATION_ID"] = e.Endpoint, e.Endpoint+":"+strconv.Itoa(e.Relation)
		env["JUJU_REMOTE_APP"], env["JUJU_REMOTE_UNIT"] = e.RemoteApp, e.RemoteUnit
		set("JUJU_DEPARTING_UNIT", e.DepartingUnit)
	}
	if v := h.u.volume(e.Storage); v != nil {
		env["JUJU_STORAGE_ID"], env["JUJU_STORAGE_LOCATION"], env["JUJU_STORAGE_KIND"] = v.ID, v.Location, "filesystem"
	}
	if strings.HasPrefix(string(e.Kind), "secret-") {
		env["JUJU_SECRET_ID"], env["JUJU_SECRET_LABEL"] = e.Secret, e.SecretLabel
		if e.SecretRevision > 0 {
			env["JUJU_SECRET_REVISION"] = strconv.Itoa(e.SecretRevision)
		}
	}
	set("JUJU_WORKLOAD_NAME", e.Container)
	set("JUJU_PEBBLE_CHECK_NAME", e.Check)
	if e.Kind == PebbleCustomNotice {
		env["JUJU_NOTICE_ID"], env["JUJU_NOTICE_TYPE"], env["JUJU_NOTICE_KEY"] = e.NoticeID, "custom", e.NoticeKey
	}
	return env
}
