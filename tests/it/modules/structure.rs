//! What must hold of the modules' text, and that mocks cannot show. These tests need only Rust.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use hcl::edit::expr::Expression;
use hcl::edit::structure::{Block, Body};
use slipway_api::settings::WorkspaceProvider;
use testkit::repo;

use super::source::{ARO, CLASSIC, Module, ROSA, References, address};

fn addresses(body: &Body, ident: &str) -> BTreeSet<String> {
    body.get_blocks(ident).map(address).collect()
}

fn set(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(ToString::to_string).collect()
}

fn flag(block: &Block, name: &str) -> Option<bool> {
    block.body.get_attribute(name)?.value.as_bool()
}

fn lifecycle(module: Module) -> Result<Block> {
    module
        .cluster()?
        .body
        .get_blocks("lifecycle")
        .next()
        .cloned()
        .context("the cluster has no lifecycle")
}

fn ignored(module: Module) -> Result<Expression> {
    Ok(lifecycle(module)?
        .body
        .get_attribute("ignore_changes")
        .context("nothing is ignored")?
        .value
        .clone())
}

/// The blocks and locals that are created before this one, and so destroyed after it.
fn dependencies(body: &Body, of: &str) -> BTreeSet<String> {
    let blocks = body
        .blocks()
        .filter(|block| block.has_ident("resource") || block.has_ident("data"));
    let locals = body
        .get_blocks("locals")
        .flat_map(|block| block.body.attributes());
    let graph: BTreeMap<_, _> = blocks
        .map(|block| (address(block), References::in_body(&block.body)))
        .chain(locals.map(|local| {
            (
                format!("local.{}", local.key.as_str()),
                References::in_attribute(local),
            )
        }))
        .collect();

    let mut found = BTreeSet::new();
    let mut pending = vec![of.to_owned()];
    while let Some(node) = pending.pop() {
        for reference in graph.get(&node).into_iter().flatten() {
            let length = if reference[0] == "data" { 3 } else { 2 };
            let target = reference[..length.min(reference.len())].join(".");
            if found.insert(target.clone()) {
                pending.push(target);
            }
        }
    }
    found
}

#[test]
fn the_inline_text_is_every_file_once() -> Result<()> {
    for module in [ARO, ROSA] {
        let mut rest = module.text.to_owned();
        for file in repo::entries(&module.folder())?
            .iter()
            .filter(|path| path.is_file())
        {
            let text = std::fs::read_to_string(file)?;
            assert!(
                rest.contains(&text),
                "add {} to its cloud's list of module files",
                file.display()
            );
            rest = rest.replacen(&text, "", 1);
        }
        assert_eq!(rest, "");
    }
    Ok(())
}

#[test]
fn a_module_downloads_no_module_pins_its_providers_and_leaves_their_setup_alone() -> Result<()> {
    for module in [ARO, ROSA] {
        let body = module.body()?;
        let kinds: BTreeSet<_> = body
            .blocks()
            .map(|block| block.ident.as_str().to_owned())
            .collect();
        assert_eq!(
            kinds,
            set(&[
                "terraform",
                "variable",
                "locals",
                "data",
                "resource",
                "output",
                "import"
            ])
        );

        let settings: Vec<_> = body
            .get_blocks("terraform")
            .flat_map(|block| block.body.blocks())
            .collect();
        let [providers] = settings[..] else {
            panic!("{} may set only required_providers", module.cloud)
        };
        for provider in providers.body.attributes() {
            let requirement = provider.value.to_string();
            let version = requirement.split('"').nth(3).context("no version")?;
            assert_eq!(
                version
                    .split('.')
                    .filter(|part| part.parse::<u32>().is_ok())
                    .count(),
                3,
                "{requirement}"
            );
        }
    }
    Ok(())
}

#[test]
fn terraform_gets_each_module_without_its_imports_and_with_nothing_else_missing() -> Result<()> {
    for profile in [
        &slipway_clouds::aro::WORKSPACE,
        &slipway_clouds::rosa::WORKSPACE,
    ] {
        assert_eq!(
            profile.module_for(WorkspaceProvider::OpenTofu),
            profile.module
        );
        let body: Body = profile.module_for(WorkspaceProvider::Terraform).parse()?;
        assert_eq!(body.get_blocks("import").count(), 0);
        assert_eq!(
            addresses(&body, "resource"),
            addresses(&profile.module.parse()?, "resource")
        );
    }
    Ok(())
}

#[test]
fn each_mark_for_the_runners_script_names_a_resource() -> Result<()> {
    for module in [ARO, ROSA] {
        let marks = Vec::from_iter(
            module
                .text
                .lines()
                .filter_map(|line| line.strip_prefix("# slipway: ")),
        );
        assert!(marks.contains(&"resume"), "{marks:?}");
        for (word, address) in marks.iter().filter_map(|mark| mark.split_once(' ')) {
            let resources = addresses(&module.body()?, "resource");
            match word {
                "forget" | "probe" | "cluster" => assert!(resources.contains(address), "{address}"),
                "import" => assert!(
                    resources.contains(address.trim_end_matches("[0]")),
                    "{address}"
                ),
                "untaint" => assert!(
                    resources.iter().any(|it| it.starts_with(address)),
                    "{address}"
                ),
                _ => panic!("the script does not know {word}"),
            }
        }
    }
    Ok(())
}

/// The cluster's arguments whose changes are not ignored.
fn followed(module: Module) -> Result<BTreeSet<String>> {
    let cluster = module.cluster()?;
    let arguments = cluster
        .body
        .attributes()
        .map(|argument| argument.key.as_str().to_owned());
    let written: BTreeSet<_> = arguments
        .chain(
            cluster
                .body
                .blocks()
                .map(|block| block.ident.as_str().into()),
        )
        .collect();
    let list = ignored(module)?;
    let names = list
        .as_array()
        .context("not a list")?
        .iter()
        .filter_map(Expression::as_variable);
    let names = names.map(|name| name.as_str().to_owned()).collect();
    Ok(&written - &names)
}

#[test]
fn no_change_reaches_a_cluster_that_would_replace_it_or_fail() -> Result<()> {
    assert_eq!(followed(ARO)?, set(&["tags", "depends_on", "lifecycle"]));
    let mutable = set(&[
        "version",
        "channel",
        "upgrade_acknowledgements_for",
        "proxy",
        "count",
        "depends_on",
        "lifecycle",
    ]);
    // Every revision has had the same timeout, which only a cluster that was imported lacks.
    assert_eq!(
        followed(ROSA)?,
        &mutable | &set(&["aws_billing_account_id", "destroy_timeout"])
    );
    assert_eq!(followed(CLASSIC)?, mutable);
    Ok(())
}

#[test]
fn a_cluster_survives_a_taint_and_can_still_be_deleted() -> Result<()> {
    for module in [ARO, ROSA, CLASSIC] {
        assert_eq!(
            flag(&lifecycle(module)?, "create_before_destroy"),
            Some(true)
        );
        assert!(!module.text.contains("prevent_destroy"));
        let recorded_after = dependencies(&module.body()?, "terraform_data.fixed");
        assert!(recorded_after.contains(&address(&module.cluster()?)));
    }
    Ok(())
}

#[test]
fn the_roles_and_oidc_of_rosa_come_first_and_go_last() -> Result<()> {
    let body = ROSA.body()?;
    let mut identity = addresses(&body, "resource");
    identity.retain(|name| name.starts_with("aws_") || name.starts_with("rhcs_rosa_oidc_config"));
    for module in [ROSA, CLASSIC] {
        let cluster = module.cluster()?;
        assert_eq!(
            &identity - &dependencies(&body, &address(&cluster)),
            set(&[])
        );
        let minutes = cluster
            .body
            .get_attribute("destroy_timeout")
            .and_then(|timeout| timeout.value.as_number()?.as_u64());
        assert!(
            minutes > Some(24 * 60),
            "the Workspace must give up before rhcs does"
        );
    }
    Ok(())
}

#[test]
fn rosa_saves_its_state_then_waits_outside_the_cluster_then_reads_the_urls() -> Result<()> {
    let body = ROSA.body()?;
    for module in [ROSA, CLASSIC] {
        assert_eq!(
            flag(&module.cluster()?, "wait_for_create_complete"),
            Some(false)
        );
        let (cluster, ready) = (
            address(&module.cluster()?),
            format!("data.{}.ready", module.cluster_type),
        );
        for pair in [
            cluster.as_str(),
            "terraform_data.state_saved",
            "rhcs_cluster_wait.ready",
            &ready,
        ]
        .windows(2)
        {
            assert!(
                dependencies(&body, pair[1]).contains(pair[0]),
                "{} must follow {}",
                pair[1],
                pair[0]
            );
        }
    }
    // The pause for the roles has state saved, with the seed of a generated password.
    assert!(dependencies(&body, "terraform_data.roles_ready").contains("terraform_data.seed"));
    assert!(
        dependencies(&body, "local.admin").contains("local.cluster_id"),
        "an admin may be given out too early"
    );
    // Each of these waits for the cluster too, and must not do so before the state is saved.
    let is_part = |name: &&String| {
        name.starts_with("rhcs_") && !name.contains("cluster_") && !name.contains("oidc")
    };
    for part in addresses(&body, "resource").iter().filter(is_part) {
        assert!(
            dependencies(&body, part).contains("rhcs_cluster_wait.ready"),
            "{part}"
        );
    }
    Ok(())
}

/// A live Workspace destroys whatever is in its state under an address that the module no longer
/// has.
#[test]
fn no_state_address_has_gone() -> Result<()> {
    let guard = set(&[
        "terraform_data.built",
        "terraform_data.first_built",
        "terraform_data.fixed",
    ]);
    let aro = set(&[
        "azurerm_redhat_openshift_cluster.this",
        // Since revision 3.
        "azapi_resource_action.failed_install",
        "azapi_resource_action.principal",
        "azapi_resource_action.teardown",
        "azapi_resource_action.upkeep",
        "terraform_data.applied_principal",
        "terraform_data.first_principal",
        "terraform_data.latest_principal",
        "terraform_data.recovery_is_safe",
        "terraform_data.state_saved",
    ]);
    let rosa = set(&[
        "aws_iam_openid_connect_provider.this",
        "aws_iam_role.account",
        "aws_iam_role.operator",
        "aws_iam_role_policy_attachment.account",
        "aws_iam_role_policy_attachment.operator",
        "rhcs_cluster_rosa_hcp.this",
        "rhcs_cluster_wait.ready",
        "rhcs_rosa_oidc_config.this",
        "terraform_data.roles_ready",
        "terraform_data.state_saved",
        // Since revision 2.
        "aws_iam_policy.account",
        "aws_iam_policy.operator",
        "aws_iam_role_policy_attachment.registry",
        "rhcs_cluster_rosa_classic.this",
        "rhcs_hcp_default_ingress.private",
        "rhcs_hcp_machine_pool.default",
        "rhcs_hcp_machine_pool.this",
        "rhcs_identity_provider.sign_on",
        "rhcs_machine_pool.this",
        "terraform_data.sign_on",
        "terraform_data.subnets_fit",
        // Since revision 3.
        "terraform_data.attempt",
        "terraform_data.built_as_asked",
        "terraform_data.kept_admin",
        "terraform_data.save_due",
        "terraform_data.seed",
    ]);
    assert_eq!(addresses(&ARO.body()?, "resource"), &aro | &guard);
    assert_eq!(addresses(&ROSA.body()?, "resource"), &rosa | &guard);
    Ok(())
}
