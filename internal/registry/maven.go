package registry

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"
)

// mavenSettings is the part of settings.xml that says where to fetch from.
type mavenSettings struct {
	XMLName xml.Name `xml:"settings"`
	Mirrors []struct {
		ID       string `xml:"id"`
		MirrorOf string `xml:"mirrorOf"`
		URL      string `xml:"url"`
	} `xml:"mirrors>mirror"`
	Profiles []struct {
		ID           string            `xml:"id"`
		ByDefault    bool              `xml:"activation>activeByDefault"`
		Repositories []mavenRepository `xml:"repositories>repository"`
		Plugins      []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	} `xml:"profiles>profile"`
	Active []string `xml:"activeProfiles>activeProfile"`
}

type mavenRepository struct {
	ID  string `xml:"id"`
	URL string `xml:"url"`
}

// MavenSettings lies where Maven looks, once its home is the directory of copies.
const MavenSettings = ".m2/settings.xml"

func (r *reader) readMaven() {
	for _, path := range []string{"/etc/maven/settings.xml", "~/.m2/settings.xml"} {
		var settings mavenSettings
		decoder := xml.NewDecoder(strings.NewReader(r.read(r.expand(path))))
		decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // what we take of it is ASCII
		if decoder.Decode(&settings) != nil {
			continue
		}
		for i, mirror := range settings.Mirrors {
			if mirror.ID == "maven-default-http-blocker" { // Maven's own, which leads nowhere
				settings.Mirrors = slices.Delete(settings.Mirrors, i, i+1)
				break
			}
		}
		text, _ := xml.Marshal(settings) // it holds only strings
		if clean, ok := r.takeURLs(string(text)); ok && strings.HasPrefix(path, "~") {
			r.Files[MavenSettings] = clean
		}
	}
}
