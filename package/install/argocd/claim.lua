-- The health of an Aro or a Rosa. Argo CD offers no string library here.
local conditions, stages = {}, {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
  if condition.type ~= "Ready" and condition.type ~= "Synced" and condition.type ~= "Deletable" and condition.type ~= "Upgraded" then
    stages[#stages + 1] = condition
  end
end

local function health(status, condition)
  return { status = status, message = condition.type .. ": " .. (condition.message or condition.reason or "") }
end

if obj.metadata.deletionTimestamp then
  return { status = "Progressing", message = "The cluster is being deleted." }
end

local synced, accepted = conditions.Synced, conditions.Accepted
if synced and synced.status == "False" then
  return health(synced.reason == "ReconcilePaused" and "Suspended" or "Degraded", synced)
end
-- Before Ready, because a refused claim can stay Ready.
if accepted and accepted.status ~= "True" then
  return health("Degraded", accepted)
end
if accepted and accepted.reason == "Ending" then
  return health("Progressing", accepted)
elseif accepted and accepted.reason == "Ended" then
  return health("Healthy", accepted)
end

local upgrade = conditions.Upgraded or {}
if upgrade.reason == "UpgradeFailed" or upgrade.reason == "UpgradeStalled" then
  return health("Degraded", upgrade)
end

local working = upgrade.reason == "Upgrading" and upgrade
for _, stage in ipairs(stages) do
  -- An error that passes by itself slows a build, and does not make a working cluster unhealthy.
  if stage.reason == "InProgress" or stage.reason == "Upgrading" or (stage.reason == "Retrying" and stage.status == "False") then
    working = working or stage
  elseif stage.reason == "NotSynced" or stage.reason == "ClusterFailed" then
    return health("Degraded", stage)
  elseif stage.status == "False" and stage.reason ~= "Waiting" then
    return health("Degraded", stage)
  end
end
if working then
  return health("Progressing", working)
end
if accepted and conditions.Ready and conditions.Ready.status == "True" then
  if upgrade.reason == "UpgradeWaiting" then
    return health("Suspended", upgrade)
  end
  return { status = "Healthy", message = "The cluster is built, in Vault and in the fleet." }
end
return { status = "Progressing", message = "Waiting for Crossplane." }
