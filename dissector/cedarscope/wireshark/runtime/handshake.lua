-- The security handshake and the authentication methods, as in protocol/handshake.py and protocol/authentication.py.

local capture = require("capture")
local classad = require("classad")
local declared = require("declared")
local summary = require("summary")

local handshake = {}

local CLIENT, SERVER, L = declared.CLIENT, declared.SERVER, declared.layouts
local MAX_ATTEMPTS = 32
-- Once a method's own messages are over, a lone number from the server means success, and one from the client failure.
local CLIENT_NEXT = { alternatives = { L.AUTH_OFFER, L.AUTH_RECORD, L.AUTH_DATA } }
local SERVER_NEXT = { alternatives = { L.AUTH_DONE, L.AUTH_RECORD, L.AUTH_DATA } }
local RECORD_OR_STATUS = { alternatives = { L.AUTH_RECORD, L.AUTH_STATUS } }

-- Runs one method's own messages, and returns whether both sides were content.
local function run_method(link, method)
  local content = true
  local function status(side, shape, good)
    local matches = link:expect(side, shape).fields.status == good
    content = content and matches
    return matches
  end
  if method == "TOKEN" or method == "PASSWORD" then
    status(CLIENT, method == "TOKEN" and L.AUTH_TOKEN or L.AUTH_PASSWORD, 0)
    status(SERVER, L.AUTH_CHALLENGE, 0)
    status(CLIENT, L.AUTH_RESPONSE, 0)
  elseif method == "FS" or method == "FS_REMOTE" then
    link:expect(SERVER, L.AUTH_PATH)
    status(CLIENT, L.AUTH_NAME, 0)
    status(SERVER, L.AUTH_STATUS, 0)
  elseif method == "CLAIMTOBE" then
    if status(CLIENT, L.AUTH_NAME, 1) then status(SERVER, L.AUTH_STATUS, 1) end
  elseif method == "ANONYMOUS" then
    status(SERVER, L.AUTH_STATUS, 1)
  elseif method == "MUNGE" then
    if status(CLIENT, L.AUTH_MUNGE, 0) then status(SERVER, L.AUTH_STATUS, 0) end
  elseif method == "SSL" or method == "SCITOKENS" then
    status(SERVER, L.AUTH_STATUS, 0)
    status(CLIENT, L.AUTH_STATUS, 0)
  elseif method == "KERBEROS" and status(CLIENT, L.AUTH_STATUS, 4) and status(CLIENT, RECORD_OR_STATUS, 4)
    and status(SERVER, L.AUTH_STATUS, 3) then
    link:expect(SERVER, L.AUTH_RECORD)
    status(CLIENT, L.AUTH_STATUS, 1)
    status(SERVER, L.AUTH_STATUS, 1)
  end
  return content
end

local function verdict(link)
  while true do
    local read = link:either(SERVER, SERVER_NEXT, CLIENT_NEXT, true)
    if read.layout == L.AUTH_DONE or read.layout == L.AUTH_OFFER then return read end
  end
end

-- Follows the client's first offer until a method succeeds or none is left. Returns whether one did, and sent a key.
-- An exchange that a command's handler runs `in_band` has no closing message.
function handshake.authenticate(link, in_band, optional)
  local tried = {}
  while true do
    local choice = link:expect(SERVER, L.AUTH_CHOICE)
    if link:need(choice.fields.method) == 0 then
      choice.note = "none"
      local detail = tried[1] and "tried " .. table.concat(tried, ", ") or "no method is usable by both sides"
      if not optional then capture.raise("auth-failed", detail) end
      return false, false
    end
    choice.note = link:need(#tried < MAX_ATTEMPTS and declared.METHODS[choice.fields.method])
    tried[#tried + 1] = choice.note
    if run_method(link, choice.note) and in_band then return true, false end
    local last = verdict(link)
    if last.layout == L.AUTH_DONE then
      local has_key = (last.fields.has_key or 0) ~= 0
      if has_key then link:expect(SERVER, L.AUTH_KEY) end
      return true, has_key
    end
  end
end

local function cipher_of(ad)
  return (classad.string(ad, "CryptoMethods") or ""):upper():match("^%s*([^,%s]+)")
end

local function apply_policy(session, policy)
  local encryption, integrity = classad.string(policy, "Encryption"), classad.string(policy, "Integrity")
  if encryption then session.encryption = encryption == "YES" end
  if integrity then session.integrity = integrity == "YES" end
end

local function protect(link, session, offer)
  if not session.cipher or classad.expression(offer, declared.EXPORT_MARK) then return end
  for side = CLIENT, SERVER do
    if session.cipher == declared.AES then
      link:channel(side):protect_with_aes() -- whatever the policy says
    else
      link:channel(side):protect_with_older(session, session.integrity)
    end
  end
end

local function is_authorized(link, reply)
  local code = classad.string(reply, "ReturnCode")
  if code == "SID_NOT_FOUND" then
    capture.raise("stale-session", "the server does not know " .. summary.short(link.session or "it"))
  elseif code == "DENIED" then
    capture.raise("permission-denied", "for " .. summary.short(classad.string(reply, "User") or "this client"))
  end
  return not code or code == "" or code == "AUTHORIZED"
end

local function negotiate(link, offer)
  local policy = link:need(link:expect(SERVER, L.POLICY).fields.policy)
  local has_key = classad.expression(policy, "ECDHPublicKey") and classad.expression(offer, "ECDHPublicKey")
  if classad.string(policy, "Authentication") == "YES" then
    link:expect(CLIENT, L.AUTH_OFFER)
    local optional = classad.expression(policy, "AuthRequired") == "false"
    local authenticated, sent_key = handshake.authenticate(link, false, optional)
    if not authenticated and not optional then return false end
    has_key = has_key or sent_key
  end
  local session = { cipher = has_key and cipher_of(policy) or nil, fresh = true }
  apply_policy(session, policy)
  protect(link, session, offer)
  local reply = link:expect(SERVER, L.SESSION).fields.session
  link.session = classad.string(reply, "Sid") or link.session
  if link.session then capture.sessions.set(link.session, session) end
  return is_authorized(link, reply)
end

local function resume(link, offer)
  local authorized = classad.expression(offer, "ResumeResponse") ~= "true"
    or is_authorized(link, link:need(link:expect(SERVER, L.RESUMED).fields.reply))
  local id = link.session or ""
  local session = capture.sessions.get(id) or {}
  capture.sessions.set(id, session)
  -- The client names a cipher even for a session that was made without a key.
  if session.cipher or not session.fresh then session.cipher = cipher_of(offer) or session.cipher end
  apply_policy(session, offer) -- before 8.9.7 the ad repeats it
  protect(link, session, offer)
  return authorized
end

-- Notes what DC_AUTHENTICATE's ad asks for.
function handshake.describe(connection, offer)
  connection.command, connection.session = classad.integer(offer, "Command"), classad.string(offer, "Sid")
end

-- Follows DC_AUTHENTICATE. Returns false if the server is known to have refused.
function handshake.follow(link, greeting)
  local offer = link:need(greeting.fields.policy)
  local resuming = classad.string(offer, "UseSession") == "YES"
  handshake.describe(link, offer)
  greeting.note = (link.command and "for " .. summary.command_name(link.command) .. ", " or "")
    .. (resuming and "resuming a session" or "new session")
  return (resuming and resume or negotiate)(link, offer)
end

return handshake
