package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

func consoleCommand() *cobra.Command {
	return clientCommand{
		use: "console", short: "Print a link that signs a browser in to the console", args: takes(0, 0),
		run: func(in invocation) error {
			config, err := client.ConfigFromEnv()
			if err != nil {
				return err
			}
			link, err := in.CreateSignInLink(in.ctx, &berthv1.CreateSignInLinkRequest{})
			if err != nil {
				return err
			}
			url := strings.TrimSuffix(config.URL, "/") + link.GetPath()
			if in.json {
				return printIndented(struct {
					URL        string    `json:"url"`
					ExpireTime time.Time `json:"expireTime"`
				}{url, link.GetExpireTime().AsTime()})
			}
			progress("This link works once, until %s. Whoever opens it acts with your token.", link.GetExpireTime().AsTime().Local().Format(time.TimeOnly))
			return printLine("%s", url)
		},
	}.build()
}
