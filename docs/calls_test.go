package docs_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	protoService = regexp.MustCompile(`(?ms)((?:^//[^\n]*\n)*)^service (\w+) \{(.*?)^\}`)
	protoCall    = regexp.MustCompile(`((?: *//.*\n)*) *rpc (\w+)\(.*returns \((stream )?`)
	commentMarks = regexp.MustCompile(`(?m)^ *//`)
)

func callsPage(t *testing.T) string {
	var page strings.Builder
	roles := rolesByProcedure(t)
	files, _ := filepath.Glob("../proto/berth/v1/*.proto")
	for _, file := range files {
		for _, service := range protoService.FindAllStringSubmatch(read(t, file), -1) {
			fmt.Fprintf(&page, "\n## %s\n\n%s Its messages are in [`%s`](../%s).\n\n| Call | Roles | Notes |\n|---|---|---|\n",
				service[2], cell(commentMarks.ReplaceAllString(service[1], "")), filepath.Base(file), filepath.ToSlash(file))
			for _, call := range protoCall.FindAllStringSubmatch(service[3], -1) {
				procedure := service[2] + call[2] + "Procedure"
				who := roles[procedure]
				delete(roles, procedure)
				// Agents serve this one, not control.
				if service[2] == "ServerSDKService" {
					who = "server"
				}
				if who == "" {
					t.Errorf("no role may call %s.%s", service[2], call[2])
				}
				name := "`" + call[2] + "`"
				if call[3] != "" {
					name += " (stream)"
				}
				fmt.Fprintf(&page, "| %s | %s | %s |\n", name, who, cell(commentMarks.ReplaceAllString(call[1], "")))
			}
		}
	}
	if len(roles) > 0 {
		t.Errorf("these calls were not found in the protos: %v", roles)
	}
	return page.String()
}

// rolesByProcedure reads the table by which control authorizes calls. Its keys are the names of the generated constants.
func rolesByProcedure(t *testing.T) map[string]string {
	file, err := parser.ParseFile(token.NewFileSet(), "../internal/control/api/audiences.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]ast.Expr{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			variables[spec.Names[0].Name] = spec.Values[0]
		}
	}
	table, ok := variables["audiences"].(*ast.CompositeLit)
	if !ok {
		t.Fatal("audiences.go has no table called audiences")
	}
	roles := map[string]string{}
	for _, element := range table.Elts {
		entry := element.(*ast.KeyValueExpr)
		if key, ok := entry.Key.(*ast.SelectorExpr); ok && strings.HasSuffix(key.Sel.Name, "Procedure") {
			audience := entry.Value
			if name, ok := audience.(*ast.Ident); ok {
				audience = variables[name.Name]
			}
			roles[key.Sel.Name] = describeAudience(audience)
		}
	}
	return roles
}

func describeAudience(literal ast.Expr) string {
	var roles []string
	for node := range ast.Preorder(literal) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			roles = append(roles, strings.ToLower(node.Sel.Name))
		case *ast.Ident:
			if node.Name == "admin" {
				return "operator of `default`"
			}
		}
	}
	// The first is the list's type.
	return strings.Join(slices.Delete(roles, 0, 1), ", ")
}
