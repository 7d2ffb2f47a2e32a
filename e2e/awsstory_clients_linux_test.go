package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
)

// storyClient makes one call through one of AWS's own clients. Input and output are JSON with the API's names.
type storyClient func(operation, input string) (output []byte, err error)

// storyGoClient is given the env file's values by hand, because tests that run together share one environment.
func storyGoClient(r rig) storyClient {
	transport := &http.Transport{TLSClientConfig: must(dialing.Trusting(r.Env[envfile.AWSCAFile])), ForceAttemptHTTP2: true}
	r.t.Cleanup(transport.CloseIdleConnections)
	client := gamelift.New(gamelift.Options{
		BaseEndpoint: new(r.Env[envfile.AWSEndpoint]), Region: r.Env[envfile.AWSRegion], HTTPClient: &http.Client{Transport: transport, Timeout: testrig.Patience},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: r.Env[envfile.AWSAccessKey], SecretAccessKey: r.Env[envfile.AWSSecretKey]}, nil
		}),
	})
	return func(operation, input string) ([]byte, error) {
		method := reflect.ValueOf(client).MethodByName(operation)
		parameters := reflect.New(method.Type().In(1).Elem())
		decoder := json.NewDecoder(strings.NewReader(input))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(parameters.Interface()); err != nil {
			return nil, err
		}
		results := method.Call([]reflect.Value{reflect.ValueOf(r.t.Context()), parameters})
		if err, failed := results[1].Interface().(error); failed {
			return nil, err
		}
		return json.Marshal(results[0].Interface())
	}
}

// storyCommand has the env file's variables, and none of this machine's.
func storyCommand(r rig, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*testrig.Patience)
	r.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Env = slices.Concat(r.Command(ctx).Env, []string{"AWS_EC2_METADATA_DISABLED=true"})
	return command
}

const storyNodeProgram = `
const sdk = require("@aws-sdk/client-gamelift");
const client = new sdk.GameLiftClient();
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [operation, input] = JSON.parse(line);
  client.send(new sdk[operation + "Command"](input)).then(
    (output) => console.log(JSON.stringify(output)),
    (error) => console.log("failed:", JSON.stringify(String(error))));
});`

func storyNodeClient(r rig) storyClient {
	modules := testrig.NeedNodeModule(r.t, "@aws-sdk/client-gamelift")
	node := storyCommand(r, "node", "--no-warnings", "--eval", storyNodeProgram)
	// Node has a name of its own for the file of certificates.
	node.Env, node.Stderr = append(node.Env, "NODE_PATH="+modules, "NODE_EXTRA_CA_CERTS="+r.Env[envfile.AWSCAFile]), os.Stderr
	requests, replies := json.NewEncoder(must(node.StdinPipe())), bufio.NewReader(must(node.StdoutPipe()))
	must(0, node.Start())
	r.t.Cleanup(func() { _ = node.Wait() }) // the test's end kills it
	return func(operation, input string) ([]byte, error) {
		if err := requests.Encode([]any{operation, json.RawMessage(input)}); err != nil {
			return nil, err
		}
		reply, err := replies.ReadBytes('\n')
		if bytes.HasPrefix(reply, []byte("failed:")) {
			return nil, errors.New(string(reply))
		}
		return reply, err
	}
}

var storyWordEnd = regexp.MustCompile(`([a-z])([A-Z])`)

// storyCLIClient passes the endpoint as a flag, because Debian's version is older than the variable.
func storyCLIClient(r rig) storyClient {
	const program = "/usr/bin/aws"
	testrig.NeedProgram(r.t, program, "awscli")
	return func(operation, input string) ([]byte, error) {
		name := strings.ToLower(storyWordEnd.ReplaceAllString(operation, "$1-$2"))
		output, err := storyCommand(r, program, "gamelift", name, "--endpoint-url", r.Env[envfile.AWSEndpoint], "--cli-input-json", input).Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			return nil, fmt.Errorf("%w: %s", err, exit.Stderr)
		}
		return output, err
	}
}
