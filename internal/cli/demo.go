package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/demo"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/sdk/client"
)

// demoRetention keeps the store small although the bots never tire.
const demoRetention = time.Hour

var errNoReader = errors.New("the demo has ended because its output was closed")

// demoRun is one run of "berth demo".
type demoRun struct {
	wantedDir, listen string
	duration          time.Duration

	*role
	show *demo.Demo
	// quit ends the role's running.
	quit context.CancelCauseFunc
}

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "See Berth at work, and play a match in your browser",
		Long: "Run control and two nodes on this machine, with a small browser game, a matchmaker, bots and a world that sleeps.\n" +
			"Open the link that it prints to watch the console and to play.\n\n" +
			"However it ends, it stops all that it has started, and prints a summary.",
		Example: "  berth demo\n  berth demo --duration 20s",
		Args:    takes(0, 0),
	}
	d, flags := &demoRun{}, command.Flags()
	flags.StringVar(&d.wantedDir, "data", "", "keep the demo's data in `DIR` (default: a temporary directory, which is removed at the end)")
	flags.StringVar(&d.listen, "listen", defaultListen, "serve the console and the API on this loopback `HOST:PORT`")
	durationFlag(flags, &d.duration, "duration", 0, "end after the time `D`, such as 20s, and fail if no match was played (default: run until Ctrl-C)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if flags.Changed("duration") && d.duration <= 0 {
			return usagef("--duration must be above zero, such as 20s")
		}
		if err := checkDemoAddress(d.listen); err != nil {
			return err
		}
		return d.run(command.Context())
	}
	return command
}

// checkDemoAddress comes before anything is written.
func checkDemoAddress(listen string) error {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil || !address.IP.IsLoopback() {
		return usagef("--listen %s must be a loopback address and a port, such as %s: the demo has no TLS, and its games serve only this machine", words.Quote(listen), defaultListen)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("the demo cannot listen on %s: %w\nIf another Berth runs there, stop it; or choose a free port, with --listen 127.0.0.1:0", listen, errors.Unwrap(err))
	}
	return listener.Close()
}

func (d *demoRun) run(ctx context.Context) (err error) {
	d.show = &demo.Demo{Launched: time.Now(), Narrate: func(line string) { d.say("%s", line) }}
	lasting, quit := context.WithCancelCause(ctx)
	defer quit(nil)
	if d.quit = quit; d.duration > 0 {
		defer time.AfterFunc(d.duration, func() { quit(nil) }).Stop()
	}
	dir, discard, err := claimDemoDir(d.wantedDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, discard()) }()
	if d.role, err = beginRole(lasting, dir); err != nil {
		return err
	}
	defer d.end()
	// Under nohup a hang-up stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(d.signals, syscall.SIGHUP)
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	go func() {
		if awaitNoReader(d.running, os.Stdout) {
			quit(errNoReader)
		}
	}()
	summary, err := d.host(ctx)
	if err != nil {
		return err
	}
	if cause := context.Cause(d.running); errors.Is(cause, errNoReader) {
		return cause
	}
	d.say("")
	if err := printLines(summary.Lines()); err != nil {
		return err
	}
	if d.duration > 0 && summary.Played() == 0 {
		return fmt.Errorf("no match was played within --duration %s", d.duration)
	}
	return nil
}

// host starts with ctx rather than the role's running: a start that is broken off could leave a keeper behind.
func (d *demoRun) host(ctx context.Context) (summary demo.Summary, err error) {
	executable, err := os.Executable()
	if err != nil {
		return summary, err
	}
	set, err := demo.Manifest(executable)
	if err != nil {
		return summary, err
	}
	c, err := control.Start(ctx, control.Config{DataDir: d.dataDir, Listen: d.listen, Retention: demoRetention, Play: d.show.Page()})
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if _, err := c.Apply(ctx, set); err != nil {
		return summary, err
	}
	env, err := envfile.Read(d.envFile())
	if err == nil {
		err = d.show.Connect(ctx, client.Config{URL: c.URL, Token: env[envfile.Token]})
	}
	if err != nil {
		return summary, err
	}
	nodes, err := startDemoNodes(ctx, d.dataDir, c)
	if err == nil && d.running.Err() == nil {
		c.MarkReady()
		d.welcome(c.SignInLink(env[envfile.Token]))
		err = d.show.Run(d.running)
		d.say("Stopping the servers.")
	}
	d.quit(nil)
	err = errors.Join(err, nodes.stop(ctx, d.role))
	summary, finishErr := d.show.Finish(ctx)
	return summary, cmp.Or(err, finishErr)
}

func (d *demoRun) welcome(link string) {
	d.say("Berth is running, with a node in each of the regions eu and us.")
	d.say("Open this link to watch the console, and press Play to join a match:")
	d.say("")
	if printLine("%s", link) != nil {
		d.quit(errNoReader)
	}
	d.say("")
	if runtime.GOOS == "windows" {
		d.say("For commands such as \"berth get sessions\", set %s and %s as in %s.", envfile.URL, envfile.Token, d.envFile())
	} else {
		d.say("In another terminal:  . %s && berth get sessions", envfile.ShellWord(d.envFile()))
	}
	if host, port, err := net.SplitHostPort(d.show.WorldAddress()); err == nil {
		d.say("To wake the world:    nc %s %s, or Wake in the console", host, port)
	} else {
		d.say("Worlds need Linux, so this demo has none.")
	}
	if d.duration > 0 {
		d.say("The demo ends after %s, or at Ctrl-C.", d.duration)
	} else {
		d.say("Ctrl-C ends the demo.")
	}
	d.say("")
}

// say is progress that ends the demo when nobody reads it any more.
func (d *demoRun) say(format string, args ...any) {
	if _, err := fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...))); errors.Is(err, syscall.EPIPE) {
		d.quit(errNoReader)
	}
}
