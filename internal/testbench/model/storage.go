package model

import (
	"fmt"
	"maps"
	"strings"
)

// NewStorage returns the ID, like "data/3", for a volume that is imported.
func (m *Model) NewStorage(name string) (string, error) {
	defer m.read()()
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%q is not a valid storage name", name)
	}
	return m.newStorageID(name), nil
}

func (m *Model) newStorageID(name string) string {
	m.nextStorage++
	return fmt.Sprintf("%s/%d", name, m.nextStorage-1)
}

// AddUnits raises an application's scale. With storage IDs it adds one unit,
// which gets those volumes.
func (m *Model) AddUnits(appName string, units int, attachStorage []string) error {
	defer m.change()()
	app, err := m.liveApp(appName)
	if err != nil {
		return err
	}
	if units < 1 {
		return fmt.Errorf("cannot add %d units: the number must be positive", units)
	}
	if err := m.checkRoom(units); err != nil {
		return err
	}
	if err := m.attachStorage(app, app.scale, units, attachStorage); err != nil {
		return err
	}
	app.scale += units
	return nil
}

// attachStorage reserves volumes for a unit that is yet to be added.
func (m *Model) attachStorage(app *application, ordinal, units int, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if units != 1 {
		return fmt.Errorf("--attach-storage cannot be used with -n: attach to one unit, then use add-unit for each of the other %d", units-1)
	}
	if len(app.units) > ordinal {
		return fmt.Errorf("cannot attach storage while %q is scaling down: wait until its units have left", app.name)
	}
	claims := map[string]string{}
	for _, id := range ids {
		name, _, _ := strings.Cut(id, "/")
		claim := app.claimName(name, ordinal)
		if _, ok := app.charm().Storage[name]; !ok {
			return fmt.Errorf("cannot attach %s: the charm has no storage %q (it has: %s)", id, name, listOf(app.charm().Storage))
		}
		if claims[claim] != "" {
			return fmt.Errorf("cannot attach both %s and %s: a unit has one volume for each storage", claims[claim], id)
		}
		for _, u := range m.allUnits() {
			if u.volume(id) != nil {
				return fmt.Errorf("cannot attach %s: it is attached to %s", id, u.name)
			}
		}
		claims[claim] = id
	}
	maps.Copy(app.storageIDs, claims)
	return nil
}

func (app *application) claimName(storage string, ordinal int) string {
	return fmt.Sprintf("%s-%s-%s-%s-%d", app.name, storage, app.id, app.name, ordinal)
}
