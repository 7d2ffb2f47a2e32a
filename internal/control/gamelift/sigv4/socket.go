package sigv4

import "net/url"

// ParseSocket reads the signature in the URL with which a server SDK connects.
func ParseSocket(query url.Values) (Signature, error) {
	if query.Get("Authorization") != "SigV4" {
		return Signature{}, missing()
	}
	for _, name := range []string{"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Signature", "ComputeId", "FleetId", "pID"} {
		if len(query[name]) != 1 {
			return Signature{}, incomplete("AWS query-string parameters must include '%s', once.", name)
		}
	}
	if query.Get("X-Amz-Algorithm") != algorithm {
		return Signature{}, incomplete("X-Amz-Algorithm must be %s.", algorithm)
	}
	return parse(query.Get("X-Amz-Credential"), query.Get("X-Amz-Date"), query.Get("X-Amz-Signature"))
}

// VerifySocket checks that the holder of secretKey signed the compute, fleet and
// process of query, which is all that the SDKs sign. It does not check the age:
// an SDK signs once, and reconnects with the same URL for as long as it runs.
func (s Signature) VerifySocket(query url.Values, secretKey string) error {
	signed := url.Values{"ComputeId": query["ComputeId"], "FleetId": query["FleetId"], "pID": query["pID"]}
	if s.check([]byte(signed.Encode()), secretKey) == nil { // the Go SDK signs a space as a plus
		return nil
	}
	return s.check(appendQuery(nil, signed), secretKey)
}
