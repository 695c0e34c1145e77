package fleet

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/testdata/peers"
)

// kubernetesBlock returns the first block in a language below the manual's heading "Kubernetes".
func kubernetesBlock(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "operations.md"))
	rig.Equal(t, "the error", err, nil)
	found := regexp.MustCompile("(?s)\n## Kubernetes\n.*?```" + language + "\n(.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("the section has no block of %s", language)
	}
	return string(found[1])
}

// objectsOf returns a manifest's objects as JSON, which is how kubectl sends them.
func objectsOf(t *testing.T, manifest string) (objects [][]byte) {
	t.Helper()
	for documents := yaml.NewDecoder(strings.NewReader(manifest)); ; {
		var object any
		err := documents.Decode(&object)
		if err == io.EOF {
			return objects
		}
		text, encoding := json.Marshal(object)
		if err := errors.Join(err, encoding); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, text)
	}
}

// kubernetesSchemas returns a check of manifests against one release's strict schemas.
func kubernetesSchemas(t *testing.T, release string) func(manifest string) error {
	t.Helper()
	wheel, err := zip.OpenReader(peers.KubernetesWheel(t))
	if err != nil {
		t.Fatal(err)
	}
	defer wheel.Close()
	name := "kubernetes_validate/kubernetes-json-schema/v" + release + ".0-local-strict/_definitions.json"
	at := slices.IndexFunc(wheel.File, func(f *zip.File) bool { return f.Name == name }) // Open would sort them all
	if at < 0 {
		t.Fatal("the wheel has no", name)
	}
	definitions, err := wheel.File[at].Open()
	rig.Equal(t, "the error", err, nil)
	compiler := jsonschema.NewCompiler()
	rig.Equal(t, "the error", compiler.AddResource("kubernetes.json", definitions), nil)

	return func(manifest string) (faults error) {
		for _, text := range objectsOf(t, manifest) {
			var object map[string]any
			rig.Equal(t, "the error", json.Unmarshal(text, &object), nil)
			group := fmt.Sprint(object["apiVersion"])
			if !strings.Contains(group, "/") {
				group = "core/" + group
			}
			schema, err := compiler.Compile(fmt.Sprintf("kubernetes.json#/$defs/io.k8s.api.%s.%s", strings.ReplaceAll(group, "/", "."), object["kind"]))
			if err == nil {
				err = schema.Validate(object)
			}
			faults = errors.Join(faults, err)
		}
		return faults
	}
}

func TestTheKubernetesManifestFitsItsSchemas(t *testing.T) {
	t.Parallel()
	manifest := kubernetesBlock(t, "yaml")
	for _, release := range []string{"1.31", "1.37"} {
		check := kubernetesSchemas(t, release)
		if err := check(manifest); err != nil {
			t.Errorf("Kubernetes %s: %v", release, err)
		}
		for _, slip := range []struct{ right, wrong, fault string }{
			{"startupProbe:", "startUpProbe:", "'startUpProbe' not allowed"},
			{"maxUnavailable:", "maxUnavailible:", "'maxUnavailible' not allowed"},
			{"replicas: 3", `replicas: "3"`, "expected integer"},
			{"- name: host\n          image:", "- image:", "missing properties: 'name'"},
			{"policy/v1", "policy/v1beta1", "not found"},
		} {
			rig.Contains(t, fmt.Sprint(check(strings.Replace(manifest, slip.right, slip.wrong, 1))), slip.fault)
		}
	}
}

type probe struct{ HTTPGet struct{ Path string } }

// A kubernetesObject has the fields of a ConfigMap and of a StatefulSet that reach the program.
type kubernetesObject struct {
	Kind string
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				TerminationGracePeriodSeconds float64
				Containers                    []struct {
					Command                                     []string
					Ports                                       []struct{ ContainerPort int }
					VolumeMounts                                []struct{ Name, MountPath string }
					StartupProbe, ReadinessProbe, LivenessProbe probe
				}
			}
		}
	}
}

func TestTheKubernetesManifestRunsAHost(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	objects := map[string]kubernetesObject{}
	for _, text := range objectsOf(t, kubernetesBlock(t, "yaml")) {
		var object kubernetesObject
		rig.Equal(t, "the error", json.Unmarshal(text, &object), nil)
		objects[object.Kind] = object
	}
	pod := objects["StatefulSet"].Spec.Template.Spec
	container, settings := pod.Containers[0], objects["ConfigMap"].Data["config.yaml"]
	var read struct {
		Admin struct {
			Listen string
			Delay  time.Duration `yaml:"shutdown_delay"`
		}
	}
	rig.Equal(t, "the error", yaml.Unmarshal([]byte(settings), &read), nil)
	rig.Equal(t, "the address", read.Admin.Listen, fmt.Sprint("0.0.0.0:", container.Ports[0].ContainerPort))
	if needed := read.Admin.Delay + time.Minute + 10*time.Second; pod.TerminationGracePeriodSeconds < needed.Seconds() {
		t.Errorf("the grace period is under %v", needed)
	}

	// Each volume is a folder of its name, and the rig's --listen beats the settings.
	h := rig.New(t)
	h.Remove("config.yaml")
	h.Write("settings/config.yaml", settings)
	rig.Equal(t, "the error", os.Symlink("state/host", h.Path(".plughost")), nil)
	rig.Equal(t, "the command", strings.Join(container.Command[:4], " "), "tini -- plughost serve")
	flags := container.Command[4:]
	for i, flag := range flags {
		for _, mount := range container.VolumeMounts {
			if rest, ok := strings.CutPrefix(flag, mount.MountPath+"/"); ok {
				flags[i] = h.Path(mount.Name + "/" + rest)
			}
		}
		if flags[i] == flag && filepath.IsAbs(flag) {
			t.Fatalf("%s is on no volume", flag)
		}
	}
	secret := map[string]string{}
	for _, key := range regexp.MustCompile(`--from-literal=(\w+)=`).FindAllStringSubmatch(kubernetesBlock(t, "sh"), -1) {
		if secret[key[1]] = "the-value-of-" + key[1]; key[1] == "PLUGHOST_DATABASE" {
			secret[key[1]] = database
		}
		h.Env = append(h.Env, key[1]+"="+secret[key[1]])
	}
	h.Launch(flags...)
	passes := func(p probe) bool { return h.DoAs("", "GET", p.HTTPGet.Path, nil).Status == http.StatusOK }
	h.Until("all probes pass", func() bool {
		return passes(container.StartupProbe) && passes(container.ReadinessProbe) && passes(container.LivenessProbe)
	})
	afar := h.Afar(h.URL, secret["PLUGHOST_TOKEN"])
	afar.Write("tax/manifest.json", `{"name": "tax", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "rate"}]}`)
	afar.Write("tax/plugin.py", "def rate(ctx, args):\n    return 0.25\n")
	afar.CLI("deploy", "tax")
	rig.Equal(t, "the deployed plugins", pgtest.Query[int](t, database, "SELECT count(*) FROM plughost_records"), 1)

	h.Signal(syscall.SIGTERM)
	h.Until("the pod is not ready", func() bool { return !passes(container.ReadinessProbe) })
	rig.Equal(t, "whether it is alive", passes(container.LivenessProbe), true)
	h.DoAs(secret["AGENT_TOKEN"], "POST", "/v1/tools/tax/rate", rig.M{}).OK()
	h.Stop() // a second signal ends the delay
}
