-- The health of an Application. Without this, a sync wave does not wait for the Applications of the wave before.
local status = obj.status or {}
if (status.sync or {}).status ~= "Synced" or not (status.health or {}).status then
  return { status = "Progressing", message = "Not synced yet." }
end
return { status = status.health.status, message = status.health.message }
