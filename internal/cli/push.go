package cli

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/archive"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/build"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/dialing"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func buildField(b *berthv1.Resource, name string) string {
	return cellOf(b.GetSpec().GetFields()[name])
}

func buildSize(b *berthv1.Resource) string {
	return byteSize(int64(b.GetSpec().GetFields()["size"].GetNumberValue()))
}

var builds = func() resource[*berthv1.Resource] {
	r := catalogued("build", `Upload one with "berth push DIR".`)
	r.header = []string{"ID", "NAME", "VERSION", "STATE", "SIZE", "AGE", "TAGS"}
	r.row = func(b *berthv1.Resource) []string {
		return []string{b.GetId(), b.GetName(), buildField(b, "version"), buildField(b, "state"), buildSize(b), age(b.GetCreateTime()), joinPairs(b.GetTags())}
	}
	return r
}()

func pushCommand() *cobra.Command {
	request := &berthv1.CreateBuildRequest{}
	command := clientCommand{
		use: "push DIR", short: "Upload a directory as a build, for a Game to name", args: takes(1, 1), waits: true,
		example: "  berth push dist --name arena\n  berth push dist --name arena --version 1.4.0 -o json",
		check: func(args []string) error {
			if err := checkDirectory(args[0]); err != nil {
				return err
			}
			dir, err := filepath.Abs(args[0])
			request.Name = cmp.Or(request.Name, filepath.Base(dir))
			if err := words.CheckName("the build's name", request.Name); err != nil {
				return usagef("%v; set another with --name", err)
			}
			return err
		},
		run: func(in invocation) error {
			b, err := push(in, in.args[0], request)
			if err != nil {
				return err
			}
			version := buildField(b, "version")
			if b.GetName() != request.Name || cmp.Or(request.Version, version) != version {
				progress("warning: the build with this content keeps its name and version")
			}
			return in.report(b, "build %s: %s:%s, %s", b.GetId(), b.GetName(), version, buildSize(b))
		},
	}.build()
	command.ValidArgsFunction = nil
	command.Flags().StringVar(&request.Name, "name", "", "the build's `NAME` (default: the directory's)")
	command.Flags().StringVar(&request.Version, "version", "", "its `VERSION` (default: the next number)")
	command.Flags().StringVar(&request.Sdk, "sdk", "", "the server's `SDK`, for GameLift's CreateFleet: gamelift (the default, version 5), gamelift3 or gamelift4")
	return command
}

// push reads dir once for its hash, and again only if control lacks that content.
func push(in invocation, dir string, request *berthv1.CreateBuildRequest) (b *berthv1.Resource, err error) {
	hashed := &meter{shownAt: time.Now(), show: func(count int64) { progress("%s read", byteSize(count)) }}
	if request.Sha256, err = archive.WriteBuild(in.ctx, hashed, dir); err != nil {
		return nil, err
	}
	created, err := in.CreateBuild(in.ctx, request)
	if b = created.GetBuild(); err != nil {
		return nil, err
	}
	if buildField(b, "state") == string(build.Ready) {
		progress("Control has this content already.")
		return b, nil
	}
	upload := &buildUpload{in: in, id: b.GetId()}
	if err = upload.sendAll(dir, request.Sha256, hashed.count); err != nil {
		ctx, cancel := in.cleanupContext()
		defer cancel()
		// An upload that is left expires.
		if left, err := in.GetResource(ctx, &berthv1.GetResourceRequest{Kind: builds.name, Name: upload.id}); err == nil && buildField(left.GetResource(), "state") != string(build.Ready) {
			_, _ = in.DeleteResource(ctx, &berthv1.DeleteResourceRequest{Kind: builds.name, Name: upload.id})
		}
	}
	return upload.build, err
}

// meter counts what is written to it, and shows that once a second.
type meter struct {
	count   int64
	shownAt time.Time
	show    func(count int64)
}

func (m *meter) Write(data []byte) (int, error) {
	if m.count += int64(len(data)); time.Since(m.shownAt) >= time.Second {
		m.shownAt = time.Now()
		m.show(m.count)
	}
	return len(data), nil
}

type buildUpload struct {
	in     invocation
	id     string
	offset int64
	build  *berthv1.Resource
}

func (u *buildUpload) sendAll(dir, checksum string, total int64) error {
	sent := &meter{show: func(count int64) { progress("Uploading %s: %d%%", byteSize(total), 100*count/total) }}
	parts := bufio.NewWriterSize(u, store.MaxPart)
	zipped, _ := gzip.NewWriterLevel(parts, gzip.BestSpeed) // the level is valid
	again, err := archive.WriteBuild(u.in.ctx, io.MultiWriter(zipped, sent), dir)
	if err == nil && again != checksum {
		err = errors.New("the directory changed while it was being read; stop the program that writes it")
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(zipped.Close(), parts.Flush()); err != nil {
		return err
	}
	progress("Uploaded %s; control is verifying it.", byteSize(u.offset))
	return u.send(nil, time.Hour)
}

// Write is given at most store.MaxPart bytes, because gzip writes less than that at a time.
func (u *buildUpload) Write(part []byte) (int, error) {
	if err := u.send(part, 5*time.Minute); err != nil {
		return 0, err
	}
	return len(part), nil
}

// send goes on through a restart of control.
func (u *buildUpload) send(part []byte, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(u.in.ctx, limit)
	defer cancel()
	err := dialing.Retry(ctx, func() error {
		response, err := u.in.UploadBuild(ctx, &berthv1.UploadBuildRequest{Id: u.id, Offset: u.offset, Data: part})
		u.build = response.GetBuild()
		return err
	})
	u.offset += int64(len(part))
	return err
}
