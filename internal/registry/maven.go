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
	Offline string   `xml:"offline,omitempty"`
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

// MavenToolchains lies beside it, and says where the JDKs are.
const MavenToolchains = ".m2/toolchains.xml"

type mavenToolchains struct {
	XMLName    xml.Name `xml:"toolchains"`
	Toolchains []struct {
		Type    string `xml:"type"`
		ID      string `xml:"provides>id,omitempty"`
		Version string `xml:"provides>version,omitempty"`
		Vendor  string `xml:"provides>vendor,omitempty"`
		Home    string `xml:"configuration>jdkHome"`
	} `xml:"toolchain"`
}

func (r *reader) readXML(path string, into any) bool {
	decoder := xml.NewDecoder(strings.NewReader(r.read(r.expand(path))))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // what we take of it is ASCII
	return decoder.Decode(into) == nil
}

func (r *reader) readMaven() {
	if toolchains := new(mavenToolchains); r.readXML("~/"+MavenToolchains, toolchains) {
		text, _ := xml.Marshal(toolchains) // it holds only strings
		r.Files[MavenToolchains] = string(text)
	}
	for _, path := range []string{"/etc/maven/settings.xml", "~/.m2/settings.xml"} {
		var settings mavenSettings
		if !r.readXML(path, &settings) {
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
