//! Installs each package outside the checkout, from what `make dist` builds and from git, and runs
//! its README's first example and the programs in examples/.

use crate::shell::{JAVA, MAVEN, Shell, python};
use serde_json::Value;
use std::fs;
use tempfile::TempDir;
use testkit::{Cluster, Server, project_path};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const OLDEST_REDIS_PY: &str = "redis==6.0.0";
const OLDEST_IOREDIS: &str = "ioredis@5.3.0";

/// An empty folder, beside a git repository of the project, and servers to run a package on.
struct User {
    shell: Shell,
    readme: String,
    single: Server,
    cluster: Cluster,
    _folder: TempDir,
}

impl User {
    fn of(language: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let shown = |path: std::path::PathBuf| path.display().to_string();
        let variables = vec![
            ("CHECKOUT", shown(project_path(""))),
            ("PACKAGES", shown(project_path("target/packages"))),
            ("REPOSITORY", shown(folder.path().join("vstate.git"))),
        ];
        let shell = Shell { folder: folder.path().into(), variables };
        shell.run(&format!(
            r#"git init -q -b main "$REPOSITORY"
            (cd "$CHECKOUT"; git ls-files -z -co --exclude-standard | xargs -0 cp --parents -t "$REPOSITORY")
            cp -r "$REPOSITORY/examples/{language}" examples
            cd "$REPOSITORY"; git add .; git -c user.name=test -c user.email=test@localhost commit -qm all"#
        ));
        let readme = read(&format!("clients/{language}/README.md"));
        let (single, cluster) = (Server::start(), Cluster::start(2, false));
        Self { shell, readme, single, cluster, _folder: folder }
    }

    /// The README's blocks of code in a language, for this user's server.
    fn blocks(&self, language: &str) -> Vec<String> {
        let (fence, port) = (format!("```{language}\n"), self.single.port.to_string());
        let blocks = self.readme.split(&fence).skip(1);
        blocks.map(|rest| rest[..rest.find("```").unwrap()].replace("6399", &port)).collect()
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.shell.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes an example of the README, which must name the port that `make run` serves.
    fn write_example(&self, file: &str, text: &str) {
        assert!(text.contains(&self.single.port.to_string()), "{text}");
        self.write(file, text);
    }

    #[track_caller]
    fn runs_the_readme(&self, line: &str) {
        let printed = self.shell.run(line);
        assert!(printed.contains("done at version "), "{printed}");
    }

    /// In `line`, `ARGS` stands for the program's arguments.
    #[track_caller]
    fn runs_a_program(&self, line: &str) {
        let cluster = format!("{} --cluster", self.cluster.nodes[0].port);
        for args in [self.single.port.to_string(), cluster] {
            let printed = self.shell.run(&line.replace("ARGS", &args));
            assert!(printed.contains("n = 100 at version "), "{printed}");
        }
    }
}

fn read(file: &str) -> String {
    fs::read_to_string(project_path(file)).unwrap()
}

#[test]
fn the_packages_have_the_modules_version_and_licence() {
    let parent = format!("<artifactId>vstate-parent</artifactId><version>{VERSION}</version>");
    let poms = ["", "/core", "/jedis", "/spring", "/seqera", "/tests", "/../../examples/java"];
    let mut expected = Vec::from(poms.map(|at| (format!("java{at}/pom.xml"), parent.clone())));
    for (file, text) in [
        ("python/pyproject.toml", format!(r#"name="vstate"version="{VERSION}""#)),
        ("node/package.json", format!(r#""name":"vstate","version":"{VERSION}""#)),
        ("node/package-lock.json", format!(r#""name":"vstate","version":"{VERSION}""#)),
        ("python/README.md", format!("vstate-{VERSION}-py3-none-any.whl")),
        ("node/README.md", format!("vstate-{VERSION}.tgz")),
        ("go/README.md", format!("vstate-go-{VERSION}.tar.gz")),
        ("java/README.md", format!("vstate-java-{VERSION}.tar.gz")),
    ] {
        expected.push((file.into(), text));
    }
    expected.retain(|(file, text)| {
        !read(&format!("clients/{file}")).replace(char::is_whitespace, "").contains(text)
    });
    assert!(expected.is_empty(), "these files in clients/ lack their text: {expected:#?}");
    for language in ["python", "node", "go", "java"] {
        assert_eq!(read(&format!("clients/{language}/LICENSE")), read("LICENSE"));
    }
}

#[test]
fn the_manifest_for_git_describes_the_node_package() {
    let [root, own] = ["package.json", "clients/node/package.json"]
        .map(|file| serde_json::from_str::<Value>(&read(file)).unwrap());
    for member in ["name", "version", "license", "type", "engines", "peerDependencies"] {
        assert_eq!(root[member], own[member], "{member}");
    }
    for member in ["exports", "files"] {
        assert_eq!(root[member].to_string().replace("clients/node/", ""), own[member].to_string());
    }
}

#[test]
fn of_python() {
    let (user, python) = (User::of("python"), python());
    user.write_example("example.py", &user.blocks("python")[0]);
    // With -S, Python sees none of the packages that are installed beside it.
    let run = |site| format!("PYTHONPATH={site} {python} -S");
    for (site, client, source) in [
        ("built", "", format!("$PACKAGES/vstate-{VERSION}-py3-none-any.whl")),
        ("cloned", OLDEST_REDIS_PY, "git+file://$REPOSITORY#subdirectory=clients/python".into()),
    ] {
        user.shell.run(&format!(
            r#"{python} -m pip install -q --no-compile --target {site} {client} "{source}"
            ls {site}/vstate/py.typed {site}/vstate-{VERSION}.dist-info/licenses/LICENSE"#
        ));
        user.runs_the_readme(&format!("{} example.py", run(site)));
    }
    user.runs_a_program(&format!("{} examples/main.py ARGS", run("built")));
    user.runs_a_program(&format!("{} examples/async_main.py ARGS", run("built")));
}

#[test]
fn of_node() {
    let user = User::of("node");
    for (project, client, source, types) in [
        ("built", "ioredis@6", format!("$PACKAGES/vstate-{VERSION}.tgz"), "types"),
        ("cloned", OLDEST_IOREDIS, "git+file://$REPOSITORY".into(), "clients/node/types"),
    ] {
        user.write(&format!("{project}/package.json"), r#"{"type": "module"}"#);
        user.write_example(&format!("{project}/example.js"), &user.blocks("js")[0]);
        user.runs_the_readme(&format!(
            r#"cd {project}; npm install --no-audit --prefer-offline {client} "{source}"
            ls node_modules/vstate/{types}/index.d.ts node_modules/vstate/LICENSE; node example.js"#
        ));
    }
    user.shell.run(
        r#"cd built; cp ../examples/main.js "$CHECKOUT/clients/node/test/types.ts" .
        tools=$CHECKOUT/clients/node/node_modules
        "$tools/.bin/tsc" --noEmit --strict --checkJs --module nodenext --target es2022 \
            --typeRoots "$tools/@types" --types node main.js types.ts"#,
    );
    user.runs_a_program("node built/main.js ARGS");
}

#[test]
fn of_go() {
    let mut user = User::of("go");
    // Go takes only a host's name, so git is told to read that from the repository on this disk.
    let repository = user.shell.folder.join("vstate");
    user.shell.variables.extend([
        ("GOPRIVATE", "127.0.0.1".into()),
        ("GOFLAGS", "-buildvcs=false".into()),
        ("GIT_ALLOW_PROTOCOL", "https:file".into()),
        ("GIT_CONFIG_COUNT", "1".into()),
        ("GIT_CONFIG_KEY_0", format!("url.file://{}.insteadOf", repository.display())),
        ("GIT_CONFIG_VALUE_0", "https://127.0.0.1/vstate".into()),
    ]);
    user.shell
        .run(&format!(r#"tar -xzf "$PACKAGES/vstate-go-{VERSION}.tar.gz"; ls vstate-go/LICENSE"#));
    for (project, source) in [
        ("built", "../vstate-go"),
        ("cloned", r#"127.0.0.1/vstate.git/clients/go@$(git -C "$REPOSITORY" rev-parse HEAD)"#),
    ] {
        user.write_example(&format!("{project}/main.go"), &user.blocks("go")[0]);
        user.runs_the_readme(&format!(
            "cd {project}; go mod init example; go mod edit -replace vstate={source}
            go mod tidy; go run ."
        ));
    }
    user.shell.run("cd examples; go mod edit -replace vstate=../vstate-go; go build .");
    user.runs_a_program("examples/example ARGS");
}

#[test]
fn of_java() {
    let user = User::of("java");
    let (dependency, artifacts) = (&user.blocks("xml")[0], ["jedis", "spring", "seqera"]);
    let pom = |name: &str, rest: &str| {
        let id =
            format!("<groupId>user</groupId><artifactId>{name}</artifactId><version>1</version>");
        format!("<project><modelVersion>4.0.0</modelVersion>{id}{rest}</project>")
    };
    for name in artifacts {
        let dependency = dependency.replace("vstate-jedis", &format!("vstate-{name}"));
        let rest = format!("<dependencies>{dependency}</dependencies>");
        user.write(&format!("{name}/pom.xml"), &pom(name, &rest));
    }
    let modules = artifacts.map(|name| format!("<module>{name}</module>")).concat();
    let rest =
        format!("<packaging>pom</packaging><modules>{modules}<module>examples</module></modules>");
    user.write("pom.xml", &pom("all", &rest));

    // A local repository of its own, which borrows the others' artifacts that are at hand.
    let report = user.shell.run(&format!(
        r#"mkdir m2; tar -xzf "$PACKAGES/vstate-java-{VERSION}.tar.gz" -C m2
        for group in "$HOME"/.m2/repository/*/; do [ -e "m2/$(basename "$group")" ] || ln -s "$group" m2; done
        {MAVEN} -q -Dmaven.repo.local="$PWD/m2" org.codehaus.mojo:exec-maven-plugin:3.6.4:exec \
            -Dexec.executable=echo -Dexec.args=path=%classpath"#
    ));
    let paths: Vec<_> =
        report.lines().filter_map(|line| line.split_once("path=")).map(|(_, path)| path).collect();
    let [jedis, spring, seqera, examples, _] = paths[..] else { panic!("{report}") };
    assert!(!jedis.contains("lettuce") && !jedis.contains("springframework"), "{jedis}");
    assert!(!spring.contains("jedis"), "{spring}");
    assert_eq!(seqera.matches(".jar").count(), 1, "{seqera}");

    let files = user.shell.run("for jar in m2/vstate/*/*/*.jar; do jar -tf $jar; done");
    assert!(
        files.contains("vstate/seqera/VstateProvider.class") && !files.contains("io/"),
        "{files}"
    );
    assert_eq!(files.matches("META-INF/LICENSE").count(), 4);

    for (path, example) in [jedis, spring].into_iter().zip(user.blocks("java")) {
        user.write_example("Example.java", &example);
        user.runs_the_readme(&format!("{JAVA} -cp '{path}' Example.java"));
    }
    user.shell
        .run(&format!("javac -cp '{examples}' -d classes examples/src/main/java/example/*.java"));
    for program in ["WithJedis", "WithSpring"] {
        user.runs_a_program(&format!("{JAVA} -cp 'classes:{examples}' example.{program} ARGS"));
    }
}
