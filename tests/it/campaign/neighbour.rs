//! A tenant whose objects are stored by the API server, and are too odd to be read.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::kube::{condition, secret};
use testkit::wait;
use testkit::world::World;

use crate::lifecycle::tenant::Tenant;

/// Its time is a day later than the last that the provider's time library knows.
pub fn odd_secret(namespace: &str) -> Value {
    let mut odd = secret(namespace, "odd", &[("a", "b")]);
    odd["metadata"]["managedFields"] = json!([{
        "manager": "odd", "operation": "Apply", "apiVersion": "v1", "time": "9999-12-31T23:59:59Z",
        "fieldsType": "FieldsV1", "fieldsV1": {"f:immutable": {}},
    }]);
    odd
}

pub struct Neighbour(Tenant);

impl Neighbour {
    pub async fn move_in(world: &World) -> Result<Self> {
        let mut tenant = Tenant::new("Rosa", "neighbour")?;
        tenant.manifest["spec"]["parameters"] =
            (0..40).fold(json!(1), |inner, _| json!({"a": inner}));
        tenant.move_in(&world.kube).await?;
        world.kube.create(&odd_secret(&tenant.namespace)).await?;
        world.kube.create(&tenant.manifest).await?;
        Ok(Self(tenant))
    }

    pub async fn is_refused(&self, world: &World) -> Result<()> {
        wait::until("the neighbour's refusal", || async {
            let claim = world
                .mirror
                .get(&self.0.claim)
                .context("it does not exist")?;
            ensure!(
                condition(&claim, "Accepted")["reason"] == "TooDeep",
                "{}",
                claim["status"]
            );
            Ok(())
        })
        .await
    }
}
