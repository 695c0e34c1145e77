CREATE TABLE public.plughost_approvals (
    id text NOT NULL,
    place bigint NOT NULL,
    "time" bigint NOT NULL,
    expires bigint NOT NULL,
    caller text NOT NULL,
    state text NOT NULL,
    answered_by text NOT NULL,
    digest text NOT NULL,
    details bytea NOT NULL,
    args bytea NOT NULL
);
ALTER TABLE public.plughost_approvals ALTER COLUMN place ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.plughost_approvals_place_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.plughost_calls (
    place bigint NOT NULL,
    "time" bigint NOT NULL,
    duration_us bigint NOT NULL,
    id text NOT NULL,
    host text NOT NULL,
    caller text NOT NULL,
    tool text NOT NULL,
    kind text NOT NULL,
    source text NOT NULL,
    version text NOT NULL,
    outcome text NOT NULL,
    approved_by text NOT NULL
);
CREATE TABLE public.plughost_files (
    sum text NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.plughost_files ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE public.plughost_hosts (
    id text NOT NULL,
    name text NOT NULL,
    run bigint NOT NULL,
    seen timestamp with time zone NOT NULL,
    sum text NOT NULL,
    report bytea NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.plughost_journal (
    place bigint NOT NULL,
    "time" bigint NOT NULL,
    origin bigint NOT NULL,
    host text NOT NULL,
    plugin text NOT NULL,
    version text NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    caller text NOT NULL,
    outcome text NOT NULL,
    routine boolean NOT NULL
);
CREATE TABLE public.plughost_marks (
    run text NOT NULL,
    host text NOT NULL,
    seen timestamp with time zone NOT NULL,
    call_place bigint NOT NULL,
    call_time bigint NOT NULL,
    entry_place bigint NOT NULL,
    entry_time bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.plughost_packs (
    last bigint NOT NULL,
    first bigint NOT NULL,
    count bigint NOT NULL,
    oldest bigint NOT NULL,
    newest bigint NOT NULL,
    names bytea NOT NULL,
    calls bytea NOT NULL,
    hosts bytea NOT NULL
);
ALTER TABLE ONLY public.plughost_packs ALTER COLUMN calls SET STORAGE EXTERNAL;
CREATE TABLE public.plughost_places (
    one boolean NOT NULL,
    last bigint NOT NULL
);
CREATE TABLE public.plughost_records (
    name text NOT NULL,
    sum text NOT NULL,
    files text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.plughost_running (
    id text NOT NULL,
    "time" bigint NOT NULL,
    duration_us bigint NOT NULL,
    host text NOT NULL,
    caller text NOT NULL,
    tool text NOT NULL,
    kind text NOT NULL,
    source text NOT NULL,
    version text NOT NULL,
    outcome text NOT NULL,
    approved_by text NOT NULL,
    run text NOT NULL,
    listed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.plughost_schema (
    version integer NOT NULL
);
CREATE TABLE public.plughost_secret (
    secret bytea NOT NULL
);
CREATE TABLE public.plughost_state (
    id text NOT NULL,
    revision bigint NOT NULL,
    sum text NOT NULL
);
CREATE TABLE public.plughost_upkeep (
    one boolean NOT NULL,
    done timestamp with time zone NOT NULL
);
CREATE TABLE public.plughost_values (
    key bytea NOT NULL,
    version bigint NOT NULL,
    expires timestamp with time zone NOT NULL,
    data bytea NOT NULL
);
INSERT INTO public.plughost_calls VALUES (1798721525208293, 1798721525120019, 1071, '137e5cb069246e61', 'host1', 'admin', 'hello/greet', 'tool', 'http', '1.0.0', 'ok', '');
INSERT INTO public.plughost_files VALUES ('55cb66fc9f347f4060449ee617045a31156d33bb4f2a572b8e761a810a8577d2', 0, '\x1f8b08000000000000ffec554f6bdb4a10cf599f62def220f6c34f96839b8221a5a685f4544a28e4608cd9482369536957ec8e4384f1772fb32bc98d2e3db429143c07af3dfffffdc6b5d42a4747f1a333fae275284992e47ab9f46f9224e337797bbd18be7bfe6271fde6ea029257cae705ed1d490bf0cb7ec6c5fd25748800c4bf2e2db1966205229e37d5be288da3f9b01a41ea3744cc585fcb1a59b9c4aa3281f584d629a399bb88933809dc0c5d6a55439de4d6229283064d5361d0404db6651987553a6eda8eff849a9c58c1e630846b2ceec8986a97caaa123310fcc3eb844ce6ff89ed71ebcd53a37355ec86bab84c00416de33d9987474cc94702f66b1ab4a4d00d9a00a2e064952e98372ee4be9404a9a9d1c103e6c6225089c079c63eaf2e8c23cb0e66dc885cee2b62e627dfb4a30f73ec329059a6d8b7acbefc984b2e2b8751a726081ded8cde59ac8ccc7ab117a9421b8bbe13c3fc38ecfcd1854e84e16da363349affd0f657dcb19fe07f71b5bc1ae33f592ccff8ff1324845803e308940309bcb919e47b9df23ac6b086d2986f2ce305eff96072901a3c4681180b2ffe46a0528e5c2c8488a2dc9a1a324932ada473e840d58db17462050d6a1ba58b5eb8d66d67d92f732ff96034e133cde023ea76e6138fa2e8fdc99bff84db0ebb2b0f2fb6588123cbaa6c32b128b39dd1557bf3d5ee711a659883c7fb24a5e7d5290a23da5b4ee1ff7723af42847b06ced46834c2431b2e40e4c56b5bb855774ba073745f72a926848a7b2ffeb5487bab8710935c1c527a8e037a3797fd31badc1e6770606fc77fc4348a7ce62feee2a8023fa315642aa58d233be3de6e7d359f8dc6a192bbbd1e4e19cab4e40953a91c84fb70e97cab5d0c77214fde866efc06d252ea024151dc57a3f220dd08690b27b671813409777c0a373720c4a935562a877e9e13d15f515e38ac1b6ac5747cb0ce74a6339de94cbf85be070000ffff648ce29a000e0000');
INSERT INTO public.plughost_files VALUES ('ba8b16ab765ef57bc47ee1e2c8d2e67540f78ffe35a0067a4a9c24f62b5f2555', 0, '\x1f8b08000000000000ffec555f6bdb4810cfb33ec5dc7210fbf0c9b2f1e5c090e34c0be95329a1900763cc461a499b4abb62771c228cbf7b995d496ef4d287368582e7c16bcfff7fbf712db5cad151fce48cbe7a1b4a9224b959adfc9b24c9f84dfebd590cdf3d7fb1b8f9677905c91be5f38a0e8ea405f8613fe3e27e133a4600e24f9796584bb10611cf9bea5094c6d17c588d20f51b2266acaf658dac5c625599c07a46eb94d1cc5dc6499c046e862eb5aaa14e726711c94183a6a93068a026dbb28cc32a1d376dc77f464d4eac617b1cc23516f7644cb54f6555891908fee1754226f3bfc4eeb4f3e6a9d1b92af6435d5c2680a0b6f19ecce313a6e42301fb350d5a52e8064d005170b24a17cc1b17f2504a82d4d4e8e011736311a844e03c639f5717c6916507336e442e0f1531f3836fdac987397519c82c53ec5b569fbecd259795c3a85313848ef646ef2d564666bdd88b54a18d45df89617e1c76fee44227c2f076d1291acd7f68fb1beed877f0bf58ae9663fc278bd505ffbf8284101b601c81722081373783fca0535ec71836501af38565bce03d1f4c0e5283c7281063e1d5df0854ca918b851051945b53432649a695740e1da8ba3196ceaca0416da374d10b37baed2cfb65ee25ef8c267ca119bc47ddce7ce25114fd7ff6e63fe1aec3eedac38b2dd6e0c8b22a9b4c2cca6c6f74d5de7eb6079c4619e6e0f13e49e9657d8ec288f69653f8fbbf915721c23d03676a341ae1b10d1720f2e28d2ddcbabb25d0397a28b9541342c5bd17ff5aa483d54388492e8e29bdc401bddbebfe185def4e3338b2b7d31f621a453ef357777154819fd11a3295d2d6919d716f77be9a8f46e350c9fd410fa70c655af284a9540ec27db876bed52e86fb90276f43377e0369297581a028eeab5179906e85b48513bbb8409a843b3e85db5b10e2dc1a2b95433fcf89e8af282f1cd60db5623a3e5817bad0852e74a19f425f030000ffff2eb6f437000e0000');
INSERT INTO public.plughost_hosts VALUES ('czktgbatnmdh', 'host1', 1798721522973103296, '2026-12-31 12:52:05.039465+00', '5b6e11ea31a07206a3711107b16568f58cc67eb8d8c53116afa3f09060568796', '\x7b226964223a22637a6b74676261746e6d6468222c226e616d65223a22686f737431222c2273656c66223a747275652c2273746172746564223a22323032362d31322d33315431323a35323a30322e3935393639323238325a222c227365656e223a22303030312d30312d30315430303a30303a30305a222c2273696c656e74223a66616c73652c227265616479223a747275652c2273746f7070696e67223a66616c73652c227265766973696f6e223a332c226c616767696e67223a66616c73652c22706c7567696e73223a5b7b226e616d65223a2268656c6c6f222c2276657273696f6e223a22312e302e30222c22646967657374223a2236333563363366343862313261323466393233613237653463373935363632636136306361313630333336656431306262653031623263313432306332646639222c227374617465223a22616374697665222c226465706c6f796564223a747275652c2270696e6e6564223a747275652c226c616767696e67223a66616c73652c226368616e67696e67223a66616c73657d5d7d');
INSERT INTO public.plughost_journal VALUES (1798721523241923, 1798721523196203, 1798721522923391, 'host1', 'hello', '1.0.0', 'starting', 'it was deployed', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721523930736, 1798721523882224, 1798721522923392, 'host1', 'hello', '1.0.0', 'active', 'it was deployed', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524456091, 1798721524418443, 1798721522923393, 'host1', 'hello', '2.0.0', 'reloading', 'it was deployed', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524456092, 1798721524418783, 1798721522923394, 'host1', 'hello', '2.0.0', 'active', 'it was deployed', 'admin', 'replaced', false);
INSERT INTO public.plughost_journal VALUES (1798721524456093, 1798721524418789, 1798721522923395, 'host1', 'hello', '1.0.0', 'stopping', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524456094, 1798721524419896, 1798721522923396, 'host1', 'hello', '1.0.0', 'draining', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524456095, 1798721524419931, 1798721522923397, 'host1', 'hello', '1.0.0', 'unloading', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524580114, 1798721524502212, 1798721522923398, 'host1', 'hello', '1.0.0', 'stopped', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524983808, 1798721524942640, 1798721522923399, 'host1', 'hello', '1.0.0', 'reloading', 'it was rolled back from 2.0.0 to 1.0.0', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524983809, 1798721524943117, 1798721522923400, 'host1', 'hello', '1.0.0', 'active', 'it was rolled back from 2.0.0 to 1.0.0', 'admin', 'rolled_back', false);
INSERT INTO public.plughost_journal VALUES (1798721524983810, 1798721524943125, 1798721522923401, 'host1', 'hello', '2.0.0', 'stopping', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524983811, 1798721524949165, 1798721522923402, 'host1', 'hello', '2.0.0', 'draining', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721524983812, 1798721524949173, 1798721522923403, 'host1', 'hello', '2.0.0', 'unloading', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_journal VALUES (1798721525096494, 1798721525035624, 1798721522923404, 'host1', 'hello', '2.0.0', 'stopped', 'the old version ends', 'admin', '', false);
INSERT INTO public.plughost_marks VALUES ('65OMUISFCCWVXONKD6TIRQD3LR', 'czktgbatnmdh', '2026-12-31 12:52:05.20616+00', 1798721522923289, 1798721525120019, 1798721522923404, 1798721525035624);
INSERT INTO public.plughost_places VALUES (true, 1798721525208293);
INSERT INTO public.plughost_records VALUES ('hello', '4f6425bd93bda64f480655f62f57581776b0e1d356968364c8e4391b722890fd', '55cb66fc9f347f4060449ee617045a31156d33bb4f2a572b8e761a810a8577d2 ba8b16ab765ef57bc47ee1e2c8d2e67540f78ffe35a0067a4a9c24f62b5f2555', '\x7b2263757272656e74223a7b22646967657374223a2236333563363366343862313261323466393233613237653463373935363632636136306361313630333336656431306262653031623263313432306332646639222c2276657273696f6e223a22312e302e30222c2274696d65223a22323032362d31322d33315431323a35323a30332e3136373433393730325a222c22636f6e666967223a2265776f6749434a6e636d566c64476c755a79493649434a495a5778736279494b66516f3d222c2275706c6f6164223a2235356362363666633966333437663430363034343965653631373034356133313135366433336262346632613537326238653736316138313061383537376432222c2273686970706564223a2265776f6749434a6e636d566c64476c755a79493649434a495a5778736279494b66516f3d227d2c2270696e223a7b2272656a6563746564223a7b22646967657374223a2265373661353766666463323163303039316638393039386265333561303538303831323634343335313038303638373461336364646461336639313139396639222c2276657273696f6e223a22322e302e30222c2274696d65223a22323032362d31322d33315431323a35323a30342e30363537373039365a222c22636f6e666967223a2265776f6749434a6e636d566c64476c755a79493649434a495a5778736279494b66516f3d222c2275706c6f6164223a2262613862313661623736356566353762633437656531653263386432653637353430663738666665333561303036376134613963323466363262356632353535222c2273686970706564223a2265776f6749434a6e636d566c64476c755a79493649434a495a5778736279494b66516f3d227d2c22636f6e666967223a2265776f6749434a6e636d566c64476c755a79493649434a495a5778736279494b66516f3d222c22726561736f6e223a2269742077617320726f6c6c6564206261636b2066726f6d20322e302e3020746f20312e302e30222c226279223a2261646d696e222c2274696d65223a22323032362d31322d33315431323a35323a30342e36343538393830385a227d2c2272656a6563746564223a5b2265373661353766666463323163303039316638393039386265333561303538303831323634343335313038303638373461336364646461336639313139396639225d2c226c617374223a7b226964223a225144574144445842575435373344353532523751345a3433504e222c2274696d65223a22323032362d31322d33315431323a35323a30342e36343538393830385a222c22726561736f6e223a2269742077617320726f6c6c6564206261636b2066726f6d20322e302e3020746f20312e302e30222c226279223a2261646d696e227d7d');
INSERT INTO public.plughost_schema VALUES (1);
INSERT INTO public.plughost_secret VALUES ('\xd1f37278bc9d8ac10895cee12b659153daa42f39e935607186871a25dc44a2ee');
INSERT INTO public.plughost_state VALUES ('CPPHL3ZZGR7VPFHMMS7MHNB4EY', 3, '040fc80d4ec190fd633b7abdb44f77c62f3a0c4a40ee75ba663c99cacfd482d3');
INSERT INTO public.plughost_upkeep VALUES (true, '-infinity');
SELECT pg_catalog.setval('public.plughost_approvals_place_seq', 1, false);
ALTER TABLE ONLY public.plughost_approvals
    ADD CONSTRAINT plughost_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plughost_calls
    ADD CONSTRAINT plughost_calls_pkey PRIMARY KEY (place);
ALTER TABLE ONLY public.plughost_calls
    ADD CONSTRAINT plughost_calls_time_id_key UNIQUE ("time", id);
ALTER TABLE ONLY public.plughost_files
    ADD CONSTRAINT plughost_files_pkey PRIMARY KEY (sum, part);
ALTER TABLE ONLY public.plughost_hosts
    ADD CONSTRAINT plughost_hosts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plughost_journal
    ADD CONSTRAINT plughost_journal_pkey PRIMARY KEY (place);
ALTER TABLE ONLY public.plughost_journal
    ADD CONSTRAINT plughost_journal_time_origin_key UNIQUE ("time", origin);
ALTER TABLE ONLY public.plughost_marks
    ADD CONSTRAINT plughost_marks_pkey PRIMARY KEY (run);
ALTER TABLE ONLY public.plughost_packs
    ADD CONSTRAINT plughost_packs_pkey PRIMARY KEY (last);
ALTER TABLE ONLY public.plughost_places
    ADD CONSTRAINT plughost_places_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.plughost_records
    ADD CONSTRAINT plughost_records_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.plughost_running
    ADD CONSTRAINT plughost_running_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plughost_schema
    ADD CONSTRAINT plughost_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.plughost_secret
    ADD CONSTRAINT plughost_secret_pkey PRIMARY KEY (secret);
ALTER TABLE ONLY public.plughost_state
    ADD CONSTRAINT plughost_state_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plughost_upkeep
    ADD CONSTRAINT plughost_upkeep_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.plughost_values
    ADD CONSTRAINT plughost_values_pkey PRIMARY KEY (key);
CREATE INDEX plughost_approvals_by_caller ON public.plughost_approvals USING btree (caller);
CREATE INDEX plughost_calls_approved ON public.plughost_calls USING btree (id) WHERE (approved_by <> ''::text);
CREATE INDEX plughost_journal_by_outcome ON public.plughost_journal USING btree (outcome, place) WHERE (outcome <> ''::text);
CREATE INDEX plughost_journal_by_plugin ON public.plughost_journal USING btree (plugin, place);
CREATE INDEX plughost_journal_routine ON public.plughost_journal USING btree (place) WHERE routine;
CREATE INDEX plughost_values_by_expiry ON public.plughost_values USING btree (expires);
