-- The health of an AroCluster or a RosaCluster, whether it is composed or in Git itself.
local conditions = {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
end

local function health(status, condition)
  return { status = status, message = condition.type .. ": " .. (condition.message or condition.reason or "") }
end

local synced, ready, supported = conditions.Synced, conditions.Ready, conditions.Supported
if synced and synced.status == "False" then
  return health(synced.reason == "ReconcilePaused" and "Suspended" or "Degraded", synced)
end
if obj.metadata.deletionTimestamp then
  return { status = "Progressing", message = "The cluster is being deleted." }
end
-- Just after an edit the conditions are still those of the old spec.
if not (synced and ready) or (synced.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for provider-slipway." }
end
if ready.status ~= "True" then
  return health("Progressing", ready)
end
if supported and supported.status == "False" then
  return health("Degraded", supported)
end
return health("Healthy", ready)
