package game

import "testing"

func TestMergeSettings(t *testing.T) {
	for _, c := range []struct{ present, wanted, want string }{
		{"", "a=1\n", "a=1\n"},
		{"\ufeff# a=0\r\na = 0\r\nb=2\r\na=3", "a=1\nc=4\n# note", "# a=0\na=1\nb=2\na=1\nc=4\n"},
		{"[x]\na=0\n\n[y]\na=0\n", "[y]\na=1\n[x]\nb=2\n[z]\nc=3", "[x]\na=0\nb=2\n\n[y]\na=1\n[z]\nc=3\n"},
		{"[x]\na=0\n", "a=1", "a=1\n[x]\na=0\n"},
	} {
		if got := MergeSettings(c.present, c.wanted); got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.present, c.wanted, got, c.want)
		}
	}
}

func TestAMergedFileLosesOnlyItsSecrets(t *testing.T) {
	file := File{Merge: true, Text: "[rcon]\npassword={{secret.RCON}}\nport={{port.rcon}}"}
	if got, want := file.WithoutSecrets("motd=hi\n[rcon]\npassword=hunter2\nport=1\n"), "motd=hi\n[rcon]\npassword=\nport=1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzMergeSettings(f *testing.F) {
	f.Add("a=0\n[x]\r\nb = 1\n; c", "[x]\nb=2\n[y]\nc=3")
	f.Fuzz(func(t *testing.T, present, wanted string) {
		_, places := readSettings(MergeSettings(present, wanted))
		has := map[setting]bool{}
		for _, place := range places {
			has[place] = true
		}
		_, wantedPlaces := readSettings(wanted)
		for _, place := range wantedPlaces {
			if place.key != "" && !has[place] {
				t.Fatalf("%v is missing", place)
			}
		}
	})
}
