openapi: 3.0.3
info:
  title: ua serve
  version: "1"
  description: Supervisors submit questions, and people answer them. Each operation names its roles in x-roles. A body is at most 4 MB.
security: [{bearer: []}]
paths:
  /api/v1/auth:
    get:
      summary: The ways to sign in
      security: []
      responses:
        "200":
          description: A browser begins an OIDC login at /login.
          content: {application/json: {schema: {type: object, properties: {api_key: {type: boolean}, oidc: {type: boolean}}}}}
  /api/v1/me:
    get:
      summary: Who the caller is
      x-roles: [agent, admin, approver]
      responses:
        "200":
          description: The caller.
          content: {application/json: {schema: {$ref: "#/components/schemas/Me"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/questions:
    post:
      summary: Submit a question. After repeated noes the status is 429.
      x-roles: [agent]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Question"}}}
      responses:
        "201":
          description: It waits.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Failure"}
    get:
      summary: List the waiting questions, oldest first
      x-roles: [approver, admin]
      parameters: [{$ref: "#/components/parameters/after"}, {$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: The questions.
          content: {application/json: {schema: {$ref: "#/components/schemas/Waiting"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/questions/{id}:
    get:
      summary: Poll your own question. It is withdrawn after 30 seconds without a poll. Its outcome is given once, and then 410.
      x-roles: [agent]
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: Its state.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      summary: Withdraw your own question
      x-roles: [agent]
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: It is withdrawn.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/questions/{id}/challenge:
    post:
      summary: Get what a yes needs
      x-roles: [approver, admin]
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: It is good for one answer.
          content: {application/json: {schema: {$ref: "#/components/schemas/Challenge"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/questions/{id}/answer:
    post:
      summary: Approve or deny. The first answer counts, and any other gets 409.
      x-roles: [approver, admin]
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses:
        "200":
          description: It counts.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/history:
    get:
      summary: List the last 200 questions that have ended, newest first
      x-roles: [approver, admin]
      responses:
        "200":
          description: The decisions.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/me/enrolments/{proof}:
    post:
      summary: Begin to enrol, with an invitation
      x-roles: [approver, admin]
      parameters: [{$ref: "#/components/parameters/proof"}]
      responses:
        "200":
          description: What to scan or to create.
          content: {application/json: {schema: {$ref: "#/components/schemas/Offer"}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      summary: Finish enrolling, with a first code or the new credential
      x-roles: [approver, admin]
      parameters: [{$ref: "#/components/parameters/proof"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Evidence"}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/keys:
    get:
      summary: List the API keys
      x-roles: [admin]
      responses:
        "200":
          description: They are stored hashed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      summary: Make an API key
      x-roles: [admin]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
      responses:
        "201":
          description: It is shown only now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/keys/{name}:
    delete:
      summary: Revoke an API key and its enrolments
      x-roles: [admin]
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/people:
    get:
      summary: List who can answer
      x-roles: [admin]
      responses:
        "200":
          description: Keys, and those who have signed in.
          content: {application/json: {schema: {$ref: "#/components/schemas/People"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/people/{subject}/enrolments/{proof}:
    put:
      summary: Invite a person to enrol, for one hour
      x-roles: [admin]
      parameters: [{$ref: "#/components/parameters/subject"}, {$ref: "#/components/parameters/proof"}]
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      summary: Remove a person's enrolment
      x-roles: [admin]
      parameters: [{$ref: "#/components/parameters/subject"}, {$ref: "#/components/parameters/proof"}]
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/proofs:
    get:
      summary: List the proof that each class needs
      x-roles: [admin]
      responses:
        "200":
          description: By class.
          content: {application/json: {schema: {$ref: "#/components/schemas/Proofs"}}}
        default: {$ref: "#/components/responses/Failure"}
  /api/v1/proofs/{class}:
    put:
      summary: Set the proof that a class needs
      x-roles: [admin]
      parameters: [{$ref: "#/components/parameters/class"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ProofSetting"}}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "An API key, or a JWT of the OIDC provider."}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    subject: {name: subject, in: path, required: true, schema: {type: string}}
    class: {name: class, in: path, required: true, schema: {$ref: "#/components/schemas/Class"}}
    proof: {name: proof, in: path, required: true, schema: {type: string, enum: [totp, webauthn]}}
    wait: {name: wait, in: query, description: Seconds to wait for a change., schema: {type: integer, minimum: 0, maximum: 60}}
    after: {name: after, in: query, description: The version of the last listing. Only with it is there a wait., schema: {type: string}}
  responses:
    Failure:
      description: What was refused, and why. 429 has Retry-After.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Class: {type: string, enum: [read_only, build_test, write, destructive, privileged, network, denied]}
    Proof: {type: string, enum: [none, sum, totp, webauthn], description: Each stands for those before it.}
    Role: {type: string, enum: [agent, approver, admin]}
    State: {type: string, enum: [waiting, approved, denied, expired, withdrawn]}
    Texts: {type: array, items: {type: string}}
    Question:
      type: object
      required: [items, timeout_secs]
      properties:
        items:
          type: array
          minItems: 1
          items:
            type: object
            required: [script, class]
            properties:
              script: {type: string}
              class: {$ref: "#/components/schemas/Class"}
              reason: {type: string}
              notes: {$ref: "#/components/schemas/Texts"}
              commands:
                type: array
                items:
                  type: object
                  properties: {command: {type: string}, class: {$ref: "#/components/schemas/Class"}, reason: {type: string}, destinations: {$ref: "#/components/schemas/Texts"}}
        host: {type: string}
        source: {type: string}
        session: {type: string}
        workspace: {type: string}
        dir: {type: string}
        proof: {$ref: "#/components/schemas/Proof"}
        timeout_secs: {type: integer, minimum: 1}
    Status:
      type: object
      required: [id, digest, state, expires, proof]
      properties:
        id: {type: string}
        digest: {type: string, description: "The SHA-256 of the body that was submitted, in hexadecimal."}
        state: {$ref: "#/components/schemas/State"}
        expires: {type: string, format: date-time}
        proof: {$ref: "#/components/schemas/Proof"}
        approver: {type: string, description: "key:NAME or oidc:SUBJECT"}
        approver_name: {type: string}
    Waiting:
      type: object
      required: [version, questions]
      properties:
        version: {type: string}
        questions:
          type: array
          items:
            allOf:
              - {$ref: "#/components/schemas/Status"}
              - type: object
                required: [asked, asked_by, refusals, question]
                properties:
                  asked: {type: string, format: date-time}
                  asked_by: {type: string}
                  refusals: {type: integer, description: "Recent noes to this command, or to many from its workspace."}
                  question: {$ref: "#/components/schemas/Question"}
    Challenge:
      type: object
      required: [proof]
      properties:
        proof: {$ref: "#/components/schemas/Proof"}
        sum: {type: string, example: 7 + 5}
        nonce: {type: string}
        webauthn: {type: object, description: "PublicKeyCredentialRequestOptionsJSON. Its challenge is the SHA-256 of the nonce, id and digest, with a space between each."}
    Evidence:
      type: object
      properties:
        sum: {type: string}
        totp: {type: string}
        webauthn: {type: object, description: What PublicKeyCredential.toJSON gives.}
    Answer:
      allOf:
        - {$ref: "#/components/schemas/Evidence"}
        - type: object
          required: [approve]
          properties:
            approve: {type: boolean}
            digest: {type: string, description: "The question's. A yes needs it."}
    History:
      type: object
      required: [decisions]
      properties:
        decisions:
          type: array
          items:
            type: object
            required: [id, time, state, command, class]
            properties:
              id: {type: string}
              time: {type: string, format: date-time}
              state: {$ref: "#/components/schemas/State"}
              command: {type: string, description: "Redacted, and cut at 2,000 characters."}
              class: {$ref: "#/components/schemas/Class"}
              host: {type: string}
              dir: {type: string}
              approver: {type: string}
              approver_name: {type: string}
              proof: {$ref: "#/components/schemas/Proof"}
    Person:
      type: object
      required: [subject, name, enrolled, invited]
      properties: {subject: {type: string}, name: {type: string}, enrolled: {$ref: "#/components/schemas/Texts"}, invited: {$ref: "#/components/schemas/Texts"}}
    Me:
      allOf:
        - {$ref: "#/components/schemas/Person"}
        - {type: object, required: [role], properties: {role: {$ref: "#/components/schemas/Role"}}}
    People: {type: object, required: [people], properties: {people: {type: array, items: {$ref: "#/components/schemas/Person"}}}}
    Offer:
      type: object
      properties:
        secret: {type: string}
        uri: {type: string}
        qr: {type: string, description: A PNG as a data URL.}
        webauthn: {type: object, description: PublicKeyCredentialCreationOptionsJSON.}
    Key:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        created: {type: string, format: date-time, readOnly: true}
        key: {type: string, readOnly: true}
    Keys: {type: object, required: [keys], properties: {keys: {type: array, items: {$ref: "#/components/schemas/Key"}}}}
    Proofs: {type: object, additionalProperties: {$ref: "#/components/schemas/Proof"}}
    ProofSetting: {type: object, required: [proof], properties: {proof: {$ref: "#/components/schemas/Proof"}}}
