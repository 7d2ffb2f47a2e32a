package rpc

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// strictJSON is Connect's JSON codec, except that it refuses an unknown field: a misspelt "key" must not pass for none.
type strictJSON struct{ name string }

func (c strictJSON) Name() string { return c.name }

func (strictJSON) Marshal(value any) ([]byte, error) {
	message, _ := value.(proto.Message)
	return protojson.Marshal(message)
}

func (strictJSON) Unmarshal(data []byte, value any) error {
	message, _ := value.(proto.Message)
	if err := protojson.Unmarshal(data, message); err != nil {
		return fmt.Errorf("%w (in %s%s)", err, message.ProtoReflect().Descriptor().Name(), durationHint(message))
	}
	return nil
}

func durationHint(message proto.Message) string {
	fields := message.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if inner := fields.Get(i).Message(); inner != nil && inner.FullName() == "google.protobuf.Duration" {
			return `; a duration is text in seconds, such as "30s"`
		}
	}
	return ""
}
