// Package tenancy makes control's decisions about projects and tokens. Its functions follow the contract of package hosting.
package tenancy

import (
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/attendance"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// CreateProject creates a project unless earlier, the stored one of that name, exists.
func CreateProject(tx state.Tx, name string, earlier *access.Project) (access.Project, error) {
	if earlier != nil && earlier.Ended() {
		return access.Project{}, fault.NameTaken.Errorf("project %s was deleted; its name is free again when its history is no longer kept", name)
	}
	if earlier != nil {
		return *earlier, nil
	}
	if err := words.CheckName("the project name", name); err != nil {
		return access.Project{}, err
	}
	project := access.Project{Header: tx.Header(name, "")}
	tx.Projects.Put(project)
	return project, nil
}

func findProject(s *state.State, name string) (access.Project, error) {
	project, ok := s.Projects.Get(name)
	if !ok || project.Ended() {
		return project, fault.NotFound.Errorf("no project is called %s", words.Quote(name))
	}
	return project, nil
}

// SuppressAddresses says whether a project's records leave out players' addresses from now on.
func SuppressAddresses(tx state.Tx, name string, suppress bool) (access.Project, error) {
	project, err := findProject(tx.State, name)
	if err != nil {
		return project, err
	}
	project.SuppressAddresses = suppress
	tx.Projects.Put(project)
	if tending.TellProject(tx, name); suppress {
		attendance.Suppress(tx, name)
	}
	return project, nil
}

// EnsureDefaultProject creates the default project in a new store.
func EnsureDefaultProject(tx state.Tx) {
	if _, ok := tx.Projects.Get(access.DefaultProject); !ok {
		tx.Projects.Put(access.Project{Header: tx.Header(access.DefaultProject, "")})
	}
}

// DeleteProject ends the tokens of a project that has nothing else left, and removes it.
func DeleteProject(tx state.Tx, name string) error {
	project, err := findProject(tx.State, name)
	if err != nil {
		return err
	}
	if name == access.DefaultProject {
		return fault.Forbidden.Errorf("the default project cannot be deleted")
	}
	for _, entry := range tx.Catalog(name) {
		return fault.InUse.Errorf("project %s still has %s %s", name, entry.Kind, entry.Name)
	}
	for g := range tx.Games.All() {
		if g.Project == name {
			return fault.InUse.Errorf("project %s still has game %s", name, g.Name)
		}
	}
	for w := range tx.WorldsOf(name) {
		return fault.InUse.Errorf("project %s still has world %s", name, w.Name)
	}
	for b := range tx.Backups.Where(func(b *world.Backup) bool { return b.Project == name && !b.Ended() }) {
		return fault.InUse.Errorf("project %s still has backup %s", name, b.ID)
	}
	for server := range tx.Servers.All() {
		if server.Project == name && !server.Ended() {
			return fault.InUse.Errorf("server %s of project %s is still stopping", server.ID, name)
		}
	}
	for token := range tx.Tokens.Where(func(t *access.Token) bool { return t.Project == name && !t.Ended() }) {
		move(tx, token, access.TokenExpired, "its project was deleted")
	}
	project.EndedAt = tx.Now
	tx.Projects.Put(project)
	return nil
}
