package auxproxy

import (
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/gamelift"
	"github.com/berth/berth/internal/serversdk"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

// Push returns the message for news, and its short name. Like an answer, it has no field that the SDKs do not know,
// which C++ and C# would refuse, and its 64-bit integers are not quoted, which Node would.
// The versions differ in the timeUnit of the termination time.
func Push(news gameliftsdk.News, timeUnit time.Duration) (name string, message gameliftsdk.Object) {
	switch news.Kind {
	case gameliftsdk.SessionStarted:
		return "ActivateGameSession", gameliftsdk.Object{"gameSession": gameSession(news.View)}
	case gameliftsdk.BackfillEnded:
		return "UpdateGameSession", gameliftsdk.Object{
			"gameSession": gameSession(news.View), "updateReason": gamelift.UpdateReasons[news.Update.State], "backfillTicketId": news.Update.Ticket,
		}
	default:
		return "TerminateProcess", gameliftsdk.Object{"terminationTime": news.View.Stop.At.UnixMilli() / timeUnit.Milliseconds()}
	}
}

func gameSession(view serversdk.View) gameliftsdk.Object {
	properties, list := gameliftsdk.Properties(view), []gameliftsdk.Object{}
	for _, key := range words.Keys(properties) {
		list = append(list, gameliftsdk.Object{"key": key, "value": properties[key]})
	}
	fields := fromSDK5(gameliftsdk.GameSession(view))
	fields["fleetId"], fields["name"], fields["gameProperties"] = view.FleetID, view.Session.Settings.Name, list
	fields["maxPlayers"], fields["joinable"] = view.Session.Settings.Seats, !view.Session.Closed
	return fields
}

// fromSDK5 lowers the first letter of each name. It leaves out empty text, because early versions refuse the fields that came later.
func fromSDK5(fields gameliftsdk.Object) gameliftsdk.Object {
	lowered := gameliftsdk.Object{}
	for key, value := range fields {
		if value != "" {
			lowered[strings.ToLower(key[:1])+key[1:]] = value
		}
	}
	return lowered
}
