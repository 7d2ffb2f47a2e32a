package api

import (
	"cmp"
	"context"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tending"
	"github.com/berth/berth/internal/core/world"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func backupMessage(b world.Backup) *berthv1.Backup {
	return &berthv1.Backup{
		Id: b.ID, State: string(b.State), Reason: b.Reason, World: b.World, Origin: string(b.Origin),
		Size: b.Size, Sha256: b.SHA256, CreateTime: rpc.Time(b.CreatedAt),
	}
}

func (v worldService) CreateBackup(ctx context.Context, request *berthv1.CreateBackupRequest) (*berthv1.CreateBackupResponse, error) {
	key, err := scopedKey(auth.Caller(ctx), request.GetKey())
	if err != nil {
		return nil, err
	}
	origin := world.Manual
	if request.GetUpload() {
		origin = world.Imported
	}
	var b world.Backup
	_, err = v.change(ctx, request.GetWorld(), func(tx state.Tx, w world.World) (world.World, error) {
		earlier, err := engine.FindByKey(ctx, v.Store, tx.BackupsByKey, key, 1)
		switch {
		case err != nil:
		case len(earlier) == 0:
			b, err = tending.BeginBackup(tx, w, origin, key)
		case earlier[0].WorldID != w.ID || earlier[0].Origin != origin:
			err = fault.KeyReused.Errorf("this key was already used for a different backup")
		default:
			b = earlier[0]
		}
		return w, err
	})
	return &berthv1.CreateBackupResponse{Backup: backupMessage(b)}, err
}

func (v worldService) UploadBackup(ctx context.Context, request *berthv1.UploadBackupRequest) (*berthv1.UploadBackupResponse, error) {
	b, err := get[world.Backup](ctx, v.Backend, request.GetId())
	if err != nil {
		return nil, err
	}
	if b.Origin != world.Imported {
		return nil, fault.Invalid.Errorf("backup %s is made by its world's node", b.ID)
	}
	b, err = v.Shelf.Receive(ctx, b, exchange.Transfer{Offset: request.GetOffset(), Data: request.GetData(), SHA256: request.GetSha256()})
	return &berthv1.UploadBackupResponse{Backup: backupMessage(b)}, err
}

func (v worldService) GetBackup(ctx context.Context, request *berthv1.GetBackupRequest) (*berthv1.GetBackupResponse, error) {
	b, err := get[world.Backup](ctx, v.Backend, request.GetId())
	return &berthv1.GetBackupResponse{Backup: backupMessage(b)}, err
}

func (v worldService) ListBackups(ctx context.Context, request *berthv1.ListBackupsRequest) (*berthv1.ListBackupsResponse, error) {
	w, unknown := v.pastWorld(ctx, request.GetWorld())
	backups, next, err := list[world.Backup](ctx, v.Backend, world.BackupLifecycle, request, store.Query{Parent: cmp.Or(w.Name, request.GetWorld())})
	// A backup also outlives the record of its deleted world.
	if len(backups) == 0 && request.GetWorld() != "" {
		err = cmp.Or(err, unknown)
	}
	return &berthv1.ListBackupsResponse{Backups: rpc.Each(backups, backupMessage), NextPageToken: next}, err
}

func (v worldService) DeleteBackup(ctx context.Context, request *berthv1.DeleteBackupRequest) (*berthv1.DeleteBackupResponse, error) {
	var b world.Backup
	err := v.Engine.Do(ctx, func(tx state.Tx) (err error) {
		if b, err = find(ctx, v.Backend, tx.Backups, request.GetId()); err == nil {
			b, err = tending.DeleteBackup(tx, b)
		}
		return err
	})
	return &berthv1.DeleteBackupResponse{Backup: backupMessage(b)}, err
}

func (v worldService) RestoreWorld(ctx context.Context, request *berthv1.RestoreWorldRequest) (*berthv1.RestoreWorldResponse, error) {
	var w world.World
	err := v.doWithFreePorts(ctx, func(tx state.Tx) (err error) {
		if w, err = tending.Find(tx.State, auth.Caller(ctx).Project, request.GetName()); err != nil {
			return err
		}
		b, err := tending.LatestBackup(tx.State, w)
		if request.GetBackup() != "" {
			b, err = find(ctx, v.Backend, tx.Backups, request.GetBackup())
		}
		if err == nil {
			w, err = tending.Restore(tx, w, b, request.GetNode(), request.GetPurge())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &berthv1.RestoreWorldResponse{World: v.show(ctx, w), Restore: w.Restore.ID, Backup: w.Restore.Backup}, nil
}
